"""Finding the answer in a chain's output, and taking it out."""

from collections.abc import Iterator
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage
from pydantic import BaseModel

from guardrail.errors import UsageError
from guardrail_langchain.recorder import Recorder

_ANSWER_KEYS = ("answer", "result", "output", "response", "generation")


def shown_text(output: Any) -> str | None:
    """The text that the user would see, where the output's shape tells."""
    if isinstance(output, dict):
        return next((text for key in _ANSWER_KEYS if (text := shown_text(output.get(key))) is not None), None)
    if isinstance(output, BaseMessage):
        return str(output.text)
    return str(output) if isinstance(output, str) else None


def new_texts(output: Any, record: Recorder) -> Iterator[str]:
    """Every text in an output that a model may have had a hand in."""
    if isinstance(output, BaseMessage):
        yield str(output.text)
    elif isinstance(output, dict | BaseModel) and not isinstance(output, Document):
        yield from new_texts(
            [item for key, item in dict(output).items() if not record.predates_answer(key, item)], record
        )
    elif isinstance(output, list | tuple):
        yield from (text for item in output for text in new_texts(item, record))
    elif not isinstance(output, Document):
        yield str(output)


def withhold(output: Any, message: str, answer: str, record: Recorder) -> Any:
    """`output` in its own type, with `message` in the place of the answer.

    A later step can restate an answer in any form, so only what is known to be free of it is kept: fields that
    were there before any model replied, the documents, and values taken from them.
    """
    from_documents = {
        str(value) for document in record.documents for value in (document.page_content, *document.metadata.values())
    }

    def rewrite(value: Any, key: object, is_answer: bool) -> Any:
        if value is None or isinstance(value, Document):
            return value
        if not is_answer and record.predates_answer(key, value):
            return value
        if isinstance(value, dict):
            return {name: rewrite(item, name, name in _ANSWER_KEYS) for name, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(rewrite(item, None, is_answer) for item in value)
        if not is_answer and str(value) in from_documents and str(value).casefold() not in answer.casefold():
            return value
        if isinstance(value, BaseMessage):
            return AIMessage(message)  # a new one: metadata, reasoning and log-probabilities all give the answer away
        return message if isinstance(value, str) else None

    rewritten = rewrite(output, None, is_answer=True)
    if rewritten is None:
        raise UsageError(
            f"The answer must be withheld, but the chain's {type(output).__name__} has no place for a message instead. "
            "Return a string, a message or a dict, or set on_uncertain to 'raise' or 'flag'."
        )
    return rewritten
