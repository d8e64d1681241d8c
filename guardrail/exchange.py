"""One question and its answer, as the guard sees them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Message(NamedTuple):
    role: str
    content: str


Prompt = tuple[Message, ...]
Form = Literal["short", "sentence", "paragraph"]
"""Of an answer: just the phrase that was asked for, one sentence, or several."""


@dataclass(frozen=True, kw_only=True)
class Exchange:
    question: str
    contexts: tuple[str, ...]
    documents: int = 0
    """How many can be cited, where that is not the number of contexts."""
    history: Prompt = ()
    prompt: Prompt
    """The messages that the answering model is sent."""
    answer: str | None = None
    """None asks the guard's model to write it."""
    id: str | None = None
    template: str | None = None
    """A fingerprint of the template behind `prompt`, where it is known."""
    writer: str | None = None
    """The model that wrote `answer`, where it is known."""
    temperature: float | None = 0.0
    """The temperature at which it wrote; None where that is the provider's choice."""
    settings: str | None = None
    """Its other settings, where a chain's call showed them."""
    problem: str | None = None
    """Why this exchange cannot be checked, if it cannot."""
    exemption: str | None = None
    """Why it needs no check, if it needs none."""

    @property
    def characters(self) -> int:
        return sum(len(message.content) for message in self.prompt) + len(self.answer or "")
