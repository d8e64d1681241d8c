"""From the record of a chain's run to the exchange that the guard judges."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import BaseMessage, HumanMessage

from guardrail import prompts
from guardrail.exchange import Exchange, Prompt
from guardrail.text import words
from guardrail_langchain.messages import to_prompt
from guardrail_langchain.outputs import shown_text
from guardrail_langchain.recorder import ModelCall, Recorder

_QUESTION_KEYS = ("question", "input", "query")


def reconstruct(record: Recorder, input: Any, output: Any, run_id: str) -> Exchange:
    shown = shown_text(output)
    grounded = [(call, found) for call in record.calls if (found := _contexts(record, call)) is not None]
    if not grounded:
        last = record.calls[-1] if record.calls else None
        answer = shown or (last.text if last else "")
        return Exchange(
            question=_question(input, last), contexts=(), prompt=(), answer=answer, id=run_id, problem=_problem(record)
        )

    # A later call may only have graded the answer, so the latest one whose words are shown is preferred.
    call, contexts = max(
        reversed(grounded), key=lambda pair: (_same(pair[0].text, shown), _related(pair[0].text, shown))
    )
    question, history = _question(input, call), _history(call)
    is_built_in = call.prompt == prompts.with_context(question, contexts, history)
    return Exchange(
        question=question,
        contexts=contexts,
        history=history,
        prompt=call.prompt,
        answer=call.text if shown is None or _related(call.text, shown) or not call.text else shown,
        id=run_id,
        template=prompts.BUILT_IN if is_built_in else None,
        writer=call.model,
        temperature=call.temperature,
    )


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


def _same(written: str, shown: str | None) -> bool:
    return shown is not None and written.strip() == shown.strip()


def _related(written: str, shown: str | None) -> bool:
    """Whether the chain shows the model's words, with something added or taken away."""
    if shown is None or not written.strip() or not shown.strip():
        return False
    written, shown = written.strip().casefold(), shown.strip().casefold()
    return written in shown or shown in written


def _problem(record: Recorder) -> str:
    if not record.calls:
        return "no chat model was seen to run in the chain (a step that starts its own threads must pass on the config)"
    if record.documents:
        return "none of the retrieved context was found in a prompt"
    return "no context was found (use a retriever, return Documents, or name the prompt's variable `context`)"
