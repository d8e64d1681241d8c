"""Finding the retrieved text that a model was given."""

import json
import re
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, ToolMessage

from guardrail.text.silence import is_silent
from guardrail.text.words import words
from guardrail_langchain.recorder import ModelCall, Recorder

Contexts = tuple[str, ...]

_KEYS = ("context", "contexts", "documents", "docs")
_FEWEST_WORDS = 5
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[nrt"\\])+')


def find_contexts(record: Recorder, call: ModelCall) -> Contexts | None:
    """Empty if retrieval found nothing, and None if there is no telling."""
    sent = "\n".join(message.content for message in call.prompt)
    tools = [message for message in call.messages if isinstance(message, ToolMessage)]
    if results := as_contexts([message for message in tools if message.status != "error"]):
        found: Contexts | None = results
    else:
        found = _in_the_prompt(record, call, sent) or (() if tools else _empty_or_unknown(call))
    if record.retrieved and not record.documents:  # what stands in for the documents may only say that there are none
        found = tuple(text for text in found or () if len(words(text)) >= _FEWEST_WORDS and not is_silent(text))
    if results and found:  # an agent may be given documents in its instructions too
        return found + as_contexts([content for role, content in call.prompt if role == "system"])
    return found


def count_documents(record: Recorder, contexts: Contexts) -> int:
    """How many there are to cite. Where they came as one text, each of its lines may be one."""
    documents = as_contexts(record.documents)
    return (
        sum(text in documents for text in contexts)
        or len(documents)
        or sum(len(list(filter(None, text.splitlines()))) for text in contexts)
    )


def _in_the_prompt(record: Recorder, call: ModelCall, sent: str) -> Contexts:
    verbatim = tuple(sorted((text for text in as_contexts(record.documents) if text in sent), key=sent.index))
    for variable in (call.variables[key] for key in _KEYS if call.variables.get(key)):
        if verbatim and not isinstance(variable, str):
            break
        # It may be the documents cut, escaped or under their titles, or come from a plain function.
        if (texts := as_contexts(variable)) and _was_sent(variable, texts, sent):
            return verbatim if _squeezed(texts) == _squeezed(verbatim) else texts
    fields = (field for document in record.documents for field in document.metadata.items()) if verbatim else ()
    shown = {f"{key}: {value}": None for key, value in fields if len(str(value)) > 3 and str(value) in sent}
    return verbatim + as_contexts("\n".join(shown))


def _empty_or_unknown(call: ModelCall) -> Contexts | None:
    given = [call.variables[key] for key in _KEYS if call.variables.get(key) is not None]
    return () if given and not any(map(as_contexts, given)) else None


def as_contexts(value: Any) -> Contexts:
    texts = (_text(part).strip() for part in (value if isinstance(value, list | tuple) else [value]))
    return tuple(dict.fromkeys(text for text in texts if text not in ("", "[]", "{}")))


def _text(part: Any) -> str:
    if isinstance(part, Document):
        return part.page_content
    text = str(part.text if isinstance(part, BaseMessage) else part)
    is_serialised = text.startswith(("[{", '["', "['", "[\n", "[Document(", "{"))
    return _ESCAPES.sub(lambda escaped: str(json.loads(f'"{escaped[0]}"')), text) if is_serialised else text


def _was_sent(variable: Any, texts: Contexts, sent: str) -> bool:
    """A template may ignore a variable."""
    if str(variable) in sent:
        return True
    given = set(words(" ".join(texts)))
    return 2 * len(given.intersection(words(sent))) >= len(given)


def _squeezed(texts: Contexts) -> str:
    return "".join("".join(texts).split())
