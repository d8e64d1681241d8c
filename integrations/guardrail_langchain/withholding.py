"""Taking an answer out of a chain's output."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from pydantic import BaseModel

from guardrail.errors import UsageError
from guardrail.exchange import Exchange
from guardrail_langchain.messages import as_message
from guardrail_langchain.outputs import ANSWER_KEYS
from guardrail_langchain.recorder import Recorder


def withhold(output: Any, message: str, exchange: Exchange, record: Recorder) -> Any:
    """`output` in its own type, with `message` in the place of the answer.

    A later step can restate an answer in any form, so only what is known to be free of it is kept: fields that
    were there before any model replied, the documents, and values taken from them.
    """
    answer = (exchange.answer or "").casefold()
    sources = record.sources if record.calls else record.documents
    from_documents = {str(value) for source in sources for value in (source.page_content, *source.metadata.values())}
    from_documents.update(exchange.contexts)

    def rewrite(value: Any, key: object, is_answer: bool) -> Any:
        if value is None:
            return None
        if isinstance(value, Document):
            is_source = value.page_content.strip() in from_documents or value.page_content in from_documents
            return value if is_source or answer not in value.page_content.casefold() else Document(message)
        if (not is_answer or key == "messages") and record.predates_answer(key, value):
            return value
        if isinstance(value, BaseMessage):
            return AIMessage(message)  # a new one: metadata, reasoning and log-probabilities all give the answer away
        if isinstance(value, list) and any(map(as_message, value)):
            return [*_before_the_answer(value, record), _turn_like(value[-1], message)]
        if isinstance(value, dict):
            return {name: rewrite(item, name, name in ANSWER_KEYS) for name, item in value.items()}
        if isinstance(value, BaseModel) and message in (fields := rewrite(dict(value), None, False)).values():
            return type(value).model_construct(**fields)
        if type(value) in (list, tuple):
            return type(value)(rewrite(item, None, is_answer) for item in value)
        if not is_answer and str(value) in from_documents and str(value).casefold() not in answer:
            return value
        return message if isinstance(value, str) else None

    rewritten = rewrite(output, None, is_answer=True)
    if rewritten is None:
        raise UsageError(
            f"The answer must be withheld, but the chain's {type(output).__name__} has no place for a message instead. "
            "Return a string, a message or a dict, or set on_uncertain to 'raise' or 'flag'."
        )
    return rewritten


def _before_the_answer(messages: list[Any], record: Recorder) -> list[Any]:
    """The conversation that the run began with, and the tool calls whose results a model went on to read."""
    early = record.early_items()
    known = {item.id for item in early if isinstance(item, BaseMessage) and item.id} | set(map(id, early))
    read = {sent.tool_call_id for call in record.calls for sent in call.messages if isinstance(sent, ToolMessage)}
    kept: list[Any] = []
    for message in messages:
        if {getattr(message, "id", None), id(message)} & known or getattr(message, "tool_call_id", None) in read:
            kept.append(message)
        elif made := [call for call in getattr(message, "tool_calls", ()) if call["id"] in read]:
            kept.append(AIMessage("", tool_calls=made, id=message.id))
    return kept


def _turn_like(other: Any, text: str) -> Any:
    if isinstance(other, dict):
        return {"role": "assistant", "content": text}
    return ("assistant", text) if isinstance(other, tuple) else AIMessage(text)
