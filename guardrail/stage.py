"""One round of a check: which signals to measure, how to weigh them, and whether to stop there."""

import math
from typing import Annotated, NamedTuple

from pydantic import Field

from guardrail.regression import Regression

MOST_SHIFT = 100.0

Probability = Annotated[float, Field(ge=0, le=1)]
Shift = Annotated[float, Field(ge=0, le=MOST_SHIFT)]


class Reach(NamedTuple):
    """The risks that a check can still end with. If no threshold lies among them, its action is settled."""

    low: float = 0.0
    high: float = 1.0

    def hold(self, risk: float) -> float:
        return min(max(risk, self.low), self.high)

    def is_open_at(self, threshold: float | None) -> bool:
        return threshold is not None and self.low <= threshold < self.high


class Stage(Regression):
    sentences: Regression | None = None
    """Weighs each sentence's signals. Their risks together are the signal `unsupported`."""
    samples: int = Field(10, ge=2, le=1000)
    may_fall: Shift | None = None
    may_rise: Shift | None = None
    """How far later stages may move this one's risk, in log-odds. None is any distance."""

    def behind(self, names: list[str]) -> list[str]:
        """These signals, and the sentences' own where they are needed."""
        return [*names, *self.sentences.signals] if self.sentences and "unsupported" in names else names

    def reach(self, risk: float, so_far: Reach) -> Reach:
        """Where the risk can still end, once this stage has found `risk`."""
        low = 0.0 if self.may_fall is None else _shifted(risk, -self.may_fall)
        high = 1.0 if self.may_rise is None else _shifted(risk, self.may_rise)
        return Reach(so_far.hold(low), so_far.hold(high))


def _shifted(risk: float, log_odds: float) -> float:
    wrong = risk * math.exp(log_odds)
    return wrong / (wrong + (1 - risk))
