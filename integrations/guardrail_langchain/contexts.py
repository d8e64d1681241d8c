"""Finding the retrieved text that a model was given."""

import json
import re
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, ToolMessage

from guardrail.text.words import words
from guardrail_langchain.recorder import ModelCall, Recorder

Contexts = tuple[str, ...]

_KEYS = ("context", "contexts", "documents", "docs")
_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\[nrt"\\])+')


def find_contexts(record: Recorder, call: ModelCall) -> Contexts | None:
    """Empty if retrieval found nothing, and None if there is no telling."""
    retrieved = as_contexts(record.documents)
    if record.retrieved and not retrieved:
        return ()
    if results := [message for message in call.messages if isinstance(message, ToolMessage)]:
        return as_contexts([message for message in results if message.status != "error"])
    sent = "\n".join(message.content for message in call.prompt)
    verbatim = tuple(sorted((text for text in retrieved if text in sent), key=sent.index))
    for variable in (call.variables[key] for key in _KEYS if call.variables.get(key) is not None):
        texts = as_contexts(variable)
        if not isinstance(variable, str) and verbatim:
            break
        # It may be the documents cut, escaped or under their titles, or come from a plain function.
        if _squeezed(texts) != _squeezed(verbatim) and _was_sent(variable, texts, sent):
            return texts or verbatim
        if not texts and not verbatim:
            return ()
    return verbatim or None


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
