"""Certifying a scorer: from its risks on fresh rows to a threshold, or to what is missing for one."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.stats import binom

from guardrail.errors import GuardrailError
from guardrail.profile import Guarantee
from guardrail_calibration.metrics import risk_coverage
from guardrail_calibration.outcomes import Outcome, Outcomes
from guardrail_calibration.thresholds import lowest_certifiable_error, select_threshold

_LEAST_COVERAGE = 0.1  # below it a threshold is of no use, and its error is mostly luck


class NotCertifiedError(GuardrailError):
    """No threshold keeps the error under the target on these rows.

    `lowest_error` is a target that one would keep, and `more_labels` about how many more rows this target would take.
    """

    def __init__(self, message: str, lowest_error: float | None = None, more_labels: int | None = None) -> None:
        super().__init__(message)
        self.lowest_error, self.more_labels = lowest_error, more_labels


def certify(outcomes: Outcomes, max_error: float, confidence: float) -> Guarantee | NotCertifiedError:
    threshold = select_threshold(outcomes.risks, outcomes.correct, max_error, confidence)
    if threshold is None:
        return _shortfall(outcomes, max_error, confidence)
    served = outcomes.at(threshold)
    return Guarantee(
        max_error=max_error,
        confidence=confidence,
        rows=len(served),
        wrong_unguarded=served.wrong_unguarded,
        passed=served.passed,
        wrong_passed=served.wrong_passed,
        threshold=threshold,
    )


def best_threshold(outcomes: Outcomes, max_error: float) -> float | None:
    """The loosest that met the target on these very rows, or else the one that came nearest. It promises nothing."""
    thresholds, passed, wrong = risk_coverage(outcomes.risks, outcomes.correct)
    excess = np.maximum(wrong / passed - max_error, 0) + (passed < _LEAST_COVERAGE * len(outcomes))
    return float(thresholds[np.flatnonzero(excess == excess.min())[-1]]) if len(thresholds) else None


def _shortfall(outcomes: Outcomes, max_error: float, confidence: float) -> NotCertifiedError:
    lowest = lowest_certifiable_error(outcomes.risks, outcomes.correct, confidence)
    more = _more_labels(outcomes, max_error, confidence)
    sentences = [
        f"An error of at most {max_error:g} cannot be certified at {confidence:g} confidence on {len(outcomes)} "
        f"independent rows, of which {outcomes.wrong_unguarded} are answered wrongly.",
        *_causes(outcomes, max_error, confidence),
        f"The lowest error that they certify is {lowest:g}." if lowest else "They certify no error rate at all.",
        f"About {more:,} more labelled rows would reach the target."
        if more
        else "More labels are unlikely to reach the target: even the surest answers are wrong too often.",
    ]
    return NotCertifiedError(" ".join(sentences if outcomes.scored else sentences[:2]), lowest, more)


def _causes(outcomes: Outcomes, max_error: float, confidence: float) -> list[str]:
    scored: Sequence[Outcome] = outcomes.scored
    unscored = Counter(outcome.reason for outcome in outcomes if outcome.risk is None)
    fewest = math.ceil(math.log(1 - confidence) / math.log1p(-max_error))
    causes = []
    if 5 * unscored.total() > len(outcomes):
        causes.append(
            f"{unscored.total()} of them could not be scored, most for this reason: {unscored.most_common(1)[0][0]}"
        )
    if len(outcomes) < fewest:
        causes.append(f"That is too few: with no wrong answer at all, it takes {fewest}.")
    if scored and not any(outcome.correct for outcome in scored):
        causes.append("Not one scored answer is labelled right, so check the references or the labels.")
    elif len(scored) > 1 and len({outcome.risk for outcome in scored}) == 1:
        causes.append("Every answer has the same risk, so no threshold can tell them apart.")
    return causes


def _more_labels(outcomes: Outcomes, max_error: float, confidence: float) -> int | None:
    """For an even chance, if further rows are like these."""
    _, passed, wrong = risk_coverage(outcomes.risks, outcomes.correct)
    usable = passed >= _LEAST_COVERAGE * len(outcomes)
    coverage, error = passed[usable] / len(outcomes), (wrong[usable] + 0.5) / (passed[usable] + 1)
    error *= wrong.any()  # with no wrong answer at all, there is no rate to allow for
    rows = max(1.2 * len(outcomes), 10)
    while rows < max(30 * len(outcomes), 3000):  # further out, these rows say nothing
        would_pass = np.floor(rows * coverage)
        if (binom.cdf(np.round(would_pass * error), would_pass, max_error) <= 0.3 * (1 - confidence)).any():
            return int(float(f"{math.ceil(rows) - len(outcomes):.2g}"))
        rows *= 1.1
    return None
