"""Finding the answer in a chain's output, and taking it out."""

from typing import Any

from langchain_core.documents import Document
from langchain_core.messages import AIMessage, BaseMessage

from guardrail.errors import UsageError
from guardrail.text import contains

_ANSWER_KEYS = ("answer", "result", "output", "response", "generation")


def shown_text(output: Any) -> str | None:
    """The text that the user would see, where the output's shape tells."""
    if isinstance(output, dict):
        return next((text for key in _ANSWER_KEYS if (text := shown_text(output.get(key))) is not None), None)
    if isinstance(output, BaseMessage):
        return str(output.text)
    return str(output) if isinstance(output, str) else None


def withhold(output: Any, message: str, answer: str, sources: set[str]) -> Any:
    """`output` in its own type, with `message` wherever it had the answer. `sources` are texts that predate it."""

    def rewrite(value: Any, is_answer: bool) -> Any:
        if isinstance(value, dict):
            return {key: rewrite(item, key in _ANSWER_KEYS) for key, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(rewrite(item, is_answer) for item in value)
        if isinstance(value, Document) or value is None:
            return value
        text = str(value.text) if isinstance(value, BaseMessage) else str(value)
        if not is_answer and (text in sources or not (contains(text, answer) or contains(answer, text))):
            return value
        if isinstance(value, BaseMessage):
            return AIMessage(message)  # a new one: metadata, reasoning and log-probabilities all give the answer away
        return message if isinstance(value, str) else None

    rewritten = rewrite(output, is_answer=True)
    if rewritten is None or (rewritten == output and shown_text(output) != message):
        raise UsageError(
            f"The answer must be withheld, but the chain's {type(output).__name__} has no place for a message instead. "
            "Return a string, a message or a dict with an `answer`, or set on_uncertain to 'raise' or 'flag'."
        )
    return rewritten
