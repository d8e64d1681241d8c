"""What the guard decided about one answer, and why."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from guardrail.errors import GuardrailError
from guardrail.usage import Usage

Action = Literal["answer", "flag", "abstain"]
Status = Literal["trusted", "borderline", "uncertain", "declined", "failed", "unchecked"]


class Sentence(BaseModel):
    """It is `response[start:end]` of its verdict."""

    model_config = ConfigDict(frozen=True)

    start: int
    end: int
    risk: float


class Verdict(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str | None
    action: Action
    status: Status
    """What the check found. `action` follows from it and from the guard's options."""
    response: str
    """The model's own answer, even where it is withheld."""
    risk: float | None
    """The estimated probability that `response` is wrong; None when it was not scored."""
    calibrated: bool
    """Whether a guarantee that was certified for this model, prompt and settings applies."""
    signals: dict[str, float]
    sentences: tuple[Sentence, ...] = ()
    """Where the risk lies: the chance that at least one of them is wrong is `risk`."""
    reason: str
    usage: Usage
    """What the check itself cost."""

    @property
    def withheld(self) -> bool:
        """Whether `response` must be kept from the end user. A model's own "I don't know" need not be."""
        return self.action == "abstain" and self.status != "declined"

    def for_end_user(self) -> "Verdict":
        """The same, less a response that is withheld."""
        return self.model_copy(update={"response": "", "sentences": ()}) if self.withheld else self


class UncertainAnswerError(GuardrailError):
    """Raised in the place of an answer, on request. The answer is in `verdict`, never in the message."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.reason)
        self.verdict = verdict

    def __reduce__(self) -> tuple[type, tuple[Verdict]]:
        return type(self), (self.verdict,)
