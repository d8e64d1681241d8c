"""From the record of a chain's run to the exchange that the guard judges."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, HumanMessage

from guardrail import prompts
from guardrail.exchange import Exchange, Prompt
from guardrail.silence import is_silent
from guardrail.text import normalise, words
from guardrail_langchain.messages import to_prompt
from guardrail_langchain.outputs import new_texts, shown_text
from guardrail_langchain.recorder import ModelCall, Recorder

_QUESTION_KEYS = ("question", "input", "query")


def reconstruct(record: Recorder, input: Any, output: Any, run_id: str) -> Exchange:
    shown = shown_text(output)
    texts = list(new_texts(output, record)) if shown is None else [shown]
    grounded = [(call, found) for call in record.calls if (found := _contexts(record, call)) is not None]
    # A later call may only have graded the answer, so the latest one whose words are shown is taken.
    quoted = [(call, found) for call, found in grounded if _is_shown(call.text, texts, call is record.calls[-1])]
    if not quoted and not (grounded and shown is not None):
        last = record.calls[-1] if record.calls else None
        answer = shown or (last.text if last and _is_shown(last.text, texts, is_last=True) else "")
        problem = "the model's reply was not found in the chain's output" if grounded else _why_no_context(record)
        return Exchange(
            question=_question(input, last), contexts=(), prompt=(), answer=answer, id=run_id, problem=problem
        )

    call, contexts = (quoted or grounded)[-1]
    question, history = _question(input, call), _history(call)
    is_built_in = quoted and call.prompt == prompts.with_context(question, contexts, history)
    return Exchange(
        question=question,
        contexts=contexts,
        history=history,
        prompt=call.prompt,
        answer=call.text if quoted else shown,
        id=run_id,
        template=prompts.BUILT_IN if is_built_in else None,
        writer=call.model,
        temperature=call.temperature,
    )


def _is_shown(reply: str, texts: list[str], is_last: bool) -> bool:
    """Whether the output has this reply. The chain's own code may frame or trim an answer; a later model may not."""
    if not reply.strip():
        return is_last  # refused or filtered, whatever is left of it
    written, shown = normalise(reply), [normalise(text) for text in texts]
    if written in shown:
        return True
    return is_last and not is_silent(reply) and any(text and (written in text or text in written) for text in shown)


def _contexts(record: Recorder, call: ModelCall) -> tuple[str, ...] | None:
    """The retrieved text that this call was given. Empty if retrieval found none, and None if there is no telling."""
    sent = "\n".join(message.content for message in call.prompt)
    retrieved = dict.fromkeys(text for document in record.documents if (text := document.page_content.strip()))
    verbatim = sorted((text for text in retrieved if text in sent), key=sent.index)
    if record.retrieved and not retrieved:
        return ()
    variable = call.context_variable
    if len(verbatim) < max(len(retrieved), 1) and variable is not None:  # cut, escaped, or from a plain function
        parts = variable if isinstance(variable, list | tuple) else [variable]
        texts = [(part.page_content if isinstance(part, Document) else str(part)).strip() for part in parts]
        given = set(words(" ".join(texts)))
        if 2 * len(given.intersection(words(sent))) >= len(given):  # a template may ignore a variable
            return tuple(filter(None, texts))
    return tuple(verbatim) or None


def _question(input: Any, call: ModelCall | None) -> str:
    if isinstance(input, str):
        return input
    for source in (input, call.variables if call else None):
        for key in _QUESTION_KEYS:
            if isinstance(source, dict) and isinstance(source.get(key), str):
                return str(source[key])
    turns = input.get("messages") if isinstance(input, dict) else input
    asked = [turn for turn in turns if isinstance(turn, HumanMessage)] if isinstance(turns, list) else []
    if asked:
        return str(asked[-1].text)
    return next((message.content for message in reversed(call.prompt) if message.role == "user"), "") if call else ""


def _history(call: ModelCall) -> Prompt:
    lists = (value for value in call.variables.values() if isinstance(value, list))
    return to_prompt(turn for turns in lists for turn in turns if isinstance(turn, BaseMessage))


def _why_no_context(record: Recorder) -> str:
    if not record.calls:
        return "no chat model was seen to run in the chain (a step that starts its own threads must pass on the config)"
    if record.documents:
        return "none of the retrieved context was found in a prompt"
    return "no context was found (use a retriever, return Documents, or name the prompt's variable `context`)"
