"""`evaluate`: how a profile does on new labelled rows, and whether its bound still holds."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from scipy.stats import binom

from guardrail import Profile, UsageError
from guardrail.profile import Guarantee
from guardrail.rules import Rules
from guardrail_calibration.labels import labelled_rows
from guardrail_calibration.metrics import auroc, prr
from guardrail_calibration.outcomes import Outcome, Outcomes
from guardrail_calibration.readers import Source
from guardrail_calibration.report import write_report
from guardrail_calibration.rows import Row, question_digest, split
from guardrail_calibration.runner import Runner, Watcher
from guardrail_calibration.store import Folder
from guardrail_calibration.workbench import Setup, Workbench

Bound = Literal["confirmed", "holds", "in doubt", "broken", "untested"]

_MEANINGS: dict[Bound, str] = {
    "confirmed": "still holds, and these rows alone would show it",
    "holds": "still holds on these rows, though they are too few to show it alone",
    "in doubt": "is exceeded on these rows, but by no more than chance allows. More rows would tell",
    "broken": "no longer holds: this is more than chance allows. Calibrate again",
}


@dataclass(frozen=True)
class Evaluation:
    outcomes: Outcomes
    guarantee: Guarantee | None
    rows_given: int
    are_new: bool
    calibrated: bool
    """Whether the rows were run as the profile was certified."""

    @property
    def bound(self) -> Bound:
        wrong, passed = self.outcomes.wrong_passed, self.outcomes.passed
        if not (self.guarantee and passed and self.are_new and self.calibrated):
            return "untested"
        limit, chance = self.guarantee.max_error, 1 - self.guarantee.confidence
        if wrong <= limit * passed:
            return "confirmed" if binom.cdf(wrong, passed, limit) <= chance else "holds"
        return "broken" if binom.sf(wrong - 1, passed, limit) <= chance else "in doubt"

    def to_dict(self) -> dict[str, Any]:
        outcomes, answers = self.outcomes, Outcomes(one for one in self.outcomes if not one.declined)
        is_mixed = len(set(answers.correct)) == 2
        return {
            "rows": len(outcomes),
            "rows_given": self.rows_given,
            "answered": outcomes.passed,
            "wrong": outcomes.wrong_passed,
            "coverage": outcomes.passed / len(outcomes),
            "error": outcomes.wrong_passed / outcomes.passed if outcomes.passed else None,
            "error_unguarded": outcomes.wrong_unguarded / len(outcomes),
            "max_error": self.guarantee and self.guarantee.max_error,
            "bound": self.bound,
            "calibrated": self.calibrated,
            "prr": prr(answers.risks, answers.correct) if is_mixed else None,
            "auroc": auroc(answers.risks, answers.correct) if is_mixed else None,
            "usage_of_1000": asdict(outcomes.cost_of_1000),
        }

    def __str__(self) -> str:
        outcomes = self.outcomes
        lines = [f"On {len(outcomes):,} independent rows the guard {outcomes}.", self._conclusion()]
        if len(outcomes) < self.rows_given:
            lines.append(f"Of the {self.rows_given:,} rows given, one new question counts for each group.")
        return "\n".join([*lines, outcomes.describe_cost()])

    def _conclusion(self) -> str:
        if not self.guarantee:
            return "There is no bound to test: that takes a certified profile of your own."
        if not self.are_new:
            return "The bound is untested: the profile was made from these very rows."
        if not self.calibrated:
            return "The bound is untested: these rows were not run as the profile was certified."
        if not self.outcomes.passed:
            return "The bound is untested: no answer passed."
        counts = f"{self.outcomes.wrong_passed} of {self.outcomes.passed} answers are wrong"
        return f"{counts}. The bound of {self.guarantee.max_error * 100:g}% {_MEANINGS[self.bound]}."


def evaluate(
    data: Source | Sequence[Row],
    model: Any = None,
    *,
    profile: Profile | Source | None = None,
    observer: Any = None,
    nli: Any = None,
    chain: Any = None,
    input_key: str | None = None,
    judge: Any = None,
    columns: Mapping[str, str] | None = None,
    limit: int | None = None,
    report: Source | None = None,
    store: Folder = None,
    ray: str | None = None,
    watcher: Watcher | None = None,
) -> Evaluation:
    """Test a profile on one random row of each group, less those that it was made from. Arguments as in `calibrate`."""
    if limit is not None and limit < 1:
        raise UsageError("`limit` must be at least 1.")
    given = labelled_rows(data, columns, has_chain=chain is not None, has_judge=judge is not None)
    runner = Runner(Setup(model, chain, input_key, judge, store, observer, nli), ray, watcher)
    rules = Rules(runner.bench.panel, profile)
    own, fitted = None if rules.is_shipped else rules.profile, rules.profile.fitted_with
    seen = {*fitted.fit_groups, *fitted.questions}
    new = [row for row in given if seen.isdisjoint([row.group, question_digest(row)])]
    rows = split(new or given, 0)[1][:limit]
    runner.note_rows(given, len(rows))
    rows = runner.answered(rows)
    runner.note_calls(rows, rules.fullest_plans, len(rows))
    verdicts = list(runner.map("Scoring", Workbench.score, rows, len(rows), own))
    labels = runner.label([(row, verdict.response) for row, verdict in zip(rows, verdicts, strict=True)])
    guarantee = own.guarantee if own else None
    calibrated = bool(guarantee) and all(verdict.calibrated for verdict in verdicts if verdict.risk is not None)
    outcomes = Outcomes(map(Outcome.of, rows, verdicts, labels))
    evaluation = Evaluation(outcomes, guarantee, len(given), bool(new), calibrated)
    if report:
        target = guarantee.max_error if guarantee else None
        provenance, threshold = (fitted, own.threshold) if own else (None, None)
        write_report(report, "Evaluation", str(evaluation).splitlines(), outcomes, provenance, threshold, target)
    return evaluation
