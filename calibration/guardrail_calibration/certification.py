"""Certifying a scorer: from its verdicts on fresh rows to a threshold and its guarantee."""

from collections.abc import Sequence

from guardrail.errors import GuardrailError
from guardrail.profile import Guarantee
from guardrail_calibration.thresholds import lowest_certifiable_error, select_threshold


class NotCertifiedError(GuardrailError):
    """No threshold keeps the error under the target on these rows. `lowest_error` is a target that one would keep."""

    def __init__(self, message: str, lowest_error: float | None = None) -> None:
        super().__init__(message)
        self.lowest_error = lowest_error


def certify(risks: list[float | None], correct: Sequence[bool], max_error: float, confidence: float) -> Guarantee:
    threshold = select_threshold(risks, correct, max_error, confidence)
    if threshold is None:
        lowest = lowest_certifiable_error(risks, correct, confidence)
        remedy = f"The lowest error that they certify is {lowest:g}" if lowest else "They certify no error rate at all"
        raise NotCertifiedError(
            f"An error of at most {max_error:g} cannot be certified at {confidence:g} confidence on {len(risks)} "
            f"independent rows, of which {correct.count(False)} are answered wrongly. {remedy}. "
            "More rows or a stronger model would lower it.",
            lowest,
        )
    passed = [right for risk, right in zip(risks, correct, strict=True) if risk is not None and risk <= threshold]
    return Guarantee(
        max_error=max_error,
        confidence=confidence,
        rows=len(risks),
        wrong_unguarded=correct.count(False),
        passed=len(passed),
        wrong_passed=passed.count(False),
        threshold=threshold,
    )
