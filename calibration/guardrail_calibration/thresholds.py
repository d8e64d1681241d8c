"""Choosing a threshold with a bound on the error of what it passes, by Learn-then-Test."""

import math
from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom

from guardrail.errors import UsageError
from guardrail_calibration.metrics import Floats, Scores, as_arrays

# Where testing starts afresh: its share of 1 - confidence, then its place, as a multiple of the fewest rows that
# could certify and, for small data, as a share of all rows. Chosen by simulation, for the coverage that is certified.
_STARTS = ((0.3, 2.5, 0.25), (0.6, 7.0, 0.5), (0.1, 25.0, 1.0))
_GROWTH = 1.08  # each candidate passes this many times the rows of the one before


def select_threshold(
    risks: Scores, correct: ArrayLike, max_error: float = 0.1, confidence: float = 0.9
) -> float | None:
    """The loosest certified threshold (answer when risk <= it), or None if there is none.

    With probability `confidence` over the rows, at most `max_error` of the answers that it passes are wrong. The rows
    must be independent, drawn like the traffic, and not used to fit the risks. An unscored row never passes.
    """
    check_target(max_error, confidence)
    values, right = as_arrays(risks, correct)
    order = np.argsort(values)[: np.count_nonzero(values < np.inf)]
    ascending, errors = values[order], np.cumsum(~right[order])
    if not len(ascending):
        return None

    # The fallback procedure: a candidate that holds hands its level to the next, and one that fails spends it.
    certified, level = None, 0.0
    for passed, fresh_level in sorted(_candidates(ascending, max_error, 1 - confidence).items()):
        level += fresh_level
        if level and binom.cdf(errors[passed - 1], passed, max_error) <= level:
            certified = float(ascending[passed - 1])
        else:
            level = 0.0
    return certified


def lowest_certifiable_error(risks: Scores, correct: ArrayLike, confidence: float) -> float | None:
    """To the next whole percent."""
    targets = (percent / 100 for percent in range(1, 100))
    return next((error for error in targets if select_threshold(risks, correct, error, confidence) is not None), None)


def check_target(max_error: float, confidence: float) -> None:
    for name, value, example in (("max_error", max_error, 0.1), ("confidence", confidence, 0.9)):
        if not 0 < value < 1:
            raise UsageError(f"`{name}` must be between 0 and 1, such as {example} for {example:.0%}, not {value}.")


def _candidates(ascending: Floats, max_error: float, budget: float) -> dict[int, float]:
    """The rows that each candidate passes, and the level that it starts with. No label is looked at."""

    def fewest_rows(level: float) -> float:
        return math.log(level) / math.log1p(-max_error)

    def with_ties(rows: float) -> int:
        return int(np.searchsorted(ascending, ascending[min(math.ceil(rows), len(ascending)) - 1], side="right"))

    levels = defaultdict(float, {len(ascending): 0.0})
    for share, multiple, fraction in _STARTS:
        start = min(multiple * fewest_rows(budget), fraction * len(ascending))
        levels[with_ties(max(start, fewest_rows(share * budget)))] += share * budget
    rows: float = min(levels)
    while (rows := rows * _GROWTH) < len(ascending):
        levels.setdefault(with_ties(rows), 0.0)
    return levels
