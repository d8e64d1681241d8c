"""How well one score tells wrong answers from right ones."""

import numpy as np
from numpy.typing import ArrayLike

from guardrail_calibration.metrics import Floats, Labels, prr, risk_coverage

METRICS = ("prr", "prr_half", "auroc", "coverage_10", "coverage_20")


def metrics(uncertainty: Floats, correct: Labels) -> list[float]:
    """Those of `METRICS`, times 100. Coverage is the most that any threshold passes on these very rows."""
    if not _has_both(correct):
        return [np.nan] * len(METRICS)
    _, passed, wrong = risk_coverage(uncertainty, correct)
    coverages = (passed[wrong <= error * passed + 1e-9].max(initial=0) / len(correct) for error in (0.1, 0.2))
    shares = (
        prr(uncertainty, correct),
        prr(uncertainty, correct, max_rejection=0.5),
        _auroc(passed, wrong, correct),
        *coverages,
    )
    return [100 * float(share) for share in shares]


def prr_alone(uncertainty: Floats, correct: Labels) -> list[float]:
    return [100 * prr(uncertainty, correct) if _has_both(correct) else np.nan]


def auroc_alone(uncertainty: Floats, correct: Labels) -> list[float]:
    return [100 * _auroc(*risk_coverage(uncertainty, correct)[1:], correct) if _has_both(correct) else np.nan]


def _auroc(passed: ArrayLike, wrong: ArrayLike, correct: Labels) -> float:
    """From these counts it is many times faster than `auroc`, which a bootstrap needs."""
    rights, wrongs = np.r_[0, np.subtract(passed, wrong), correct.sum()], np.r_[0, wrong, (~correct).sum()]
    return float(np.trapezoid(rights / rights[-1], wrongs / wrongs[-1]))


def _has_both(correct: Labels) -> bool:
    return len(correct) >= 4 and 0 < int(correct.sum()) < len(correct)
