"""Labelled rows with what the guard made of each: the one source of every summary and report."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from guardrail import Verdict
from guardrail.policy import Finding
from guardrail.stage import Reach
from guardrail.usage import Usage
from guardrail_calibration.rows import Row


@dataclass(frozen=True)
class Outcome:
    row: Row
    correct: bool
    response: str
    risk: float | None
    signals: dict[str, float]
    reason: str
    usage: Usage
    passed: bool
    declined: bool
    stops: Sequence[tuple[Reach, Usage]] = ()

    @classmethod
    def of(cls, row: Row, found: Finding | Verdict, correct: bool) -> "Outcome":
        passed, declined = found.status == "trusted", found.status == "declined"
        told = found.response, found.risk, found.signals, found.reason, found.usage
        return cls(row, correct, *told, passed, declined, found.stops if isinstance(found, Finding) else ())

    def at(self, threshold: float) -> "Outcome":
        """As a guard with this threshold serves it, which stops once the action is settled."""
        usage = next((spent for reach, spent in self.stops if not reach.is_open_at(threshold)), self.usage)
        return replace(self, passed=self.risk is not None and self.risk <= threshold, usage=usage)


class Outcomes(list[Outcome]):
    def at(self, threshold: float) -> "Outcomes":
        return Outcomes(one.at(threshold) for one in self)

    @property
    def risks(self) -> list[float | None]:
        return [outcome.risk for outcome in self]

    @property
    def correct(self) -> list[bool]:
        return [outcome.correct for outcome in self]

    @property
    def scored(self) -> "Outcomes":
        return Outcomes(outcome for outcome in self if outcome.risk is not None)

    @property
    def passed(self) -> int:
        return sum(outcome.passed for outcome in self)

    @property
    def wrong_passed(self) -> int:
        return sum(outcome.passed and not outcome.correct for outcome in self)

    @property
    def wrong_unguarded(self) -> int:
        """Declining is no wrong answer."""
        return sum(not outcome.correct and not outcome.declined for outcome in self)

    @property
    def cost_of_1000(self) -> Usage:
        total = sum((outcome.usage for outcome in self), Usage())
        return Usage(*(round(1000 * count / max(len(self), 1)) for count in vars(total).values()))

    def describe_cost(self) -> str:
        cost = self.cost_of_1000
        calls = f", in {cost.calls:,} calls" if cost.calls else ""
        tokens = f"{cost.input_tokens:,} input and {cost.output_tokens:,} output"
        return f"Extra tokens for 1,000 requests: {tokens}{calls}."

    def __str__(self) -> str:
        wrong = f", {self.wrong_passed / self.passed:.0%} of them wrong" if self.passed else ""
        unguarded = f"unguarded, {self.wrong_unguarded / len(self):.0%} are wrong"
        return f"answers {self.passed / len(self):.0%} of questions{wrong}; {unguarded}"
