"""Finding the answer in a chain's output."""

from collections.abc import Iterator
from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage
from pydantic import BaseModel

from guardrail_langchain.messages import as_message
from guardrail_langchain.recorder import Recorder

ANSWER_KEYS = ("answer", "generation", "result", "output", "response", "messages")
_CLEAR_KEYS = ("answer", "generation", "messages")  # under the others, a graph may keep a grade


def shown_part(output: Any) -> str | BaseMessage | None:
    """What the user would see, where the output's shape tells."""
    if isinstance(output, str | BaseMessage):
        return output
    if isinstance(output, list) and output and isinstance(last := as_message(output[-1]), AIMessage):
        return last
    fields = dict(output) if isinstance(output, dict | BaseModel) else {}
    return next((part for key in ANSWER_KEYS if key in fields and (part := shown_part(fields[key])) is not None), None)


def shown_text(output: Any) -> str | None:
    part = shown_part(output)
    return None if part is None else str(part.text if isinstance(part, BaseMessage) else part)


def names_its_answer(output: Any) -> bool:
    return not isinstance(output, dict) or any(shown_part(output.get(key)) is not None for key in _CLEAR_KEYS)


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
