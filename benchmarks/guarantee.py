"""Simulate the error guarantee: how often the bound is broken, and how much coverage is certified."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import typer

from guardrail_calibration import select_threshold
from guardrail_calibration.metrics import Floats

MAX_ERROR, CONFIDENCE = 0.1, 0.9

# Scores are uniform on [0, 1]. Each function gives the true probability that an answer with that score is wrong.
WORLDS: dict[str, Callable[[Floats], Floats]] = {
    "risks uniform on [0, 0.5]": lambda score: score / 2,
    "10.5% at every threshold": lambda score: np.full_like(score, 0.105),
    "10.1% at every threshold": lambda score: np.full_like(score, 0.101),
    "clean, then a cliff": lambda score: np.where(score < 0.5, 0.02, 0.6),
    "errors among the surest": lambda score: np.where(score < 0.1, 0.3, 0.085),
}


class Outcome(NamedTuple):
    broken: float
    coverage: float
    best_coverage: float


def simulate(world: str, rows: int, runs: int, levels: int = 10_000) -> Outcome:
    """`levels` is the number of distinct scores: few of them make ties."""
    random = np.random.default_rng(0)
    risks = WORLDS[world]((np.arange(levels) + 0.5) / levels)
    coverages = np.arange(1, levels + 1) / levels
    is_valid = np.cumsum(risks) / np.arange(1, levels + 1) <= MAX_ERROR
    chosen = []
    for _ in range(runs):
        scores = random.integers(levels, size=rows)
        threshold = select_threshold(scores, random.random(rows) >= risks[scores], MAX_ERROR, CONFIDENCE)
        if threshold is not None:
            chosen.append(int(threshold))
    return Outcome((~is_valid[chosen]).sum() / runs, coverages[chosen].sum() / runs, coverages[is_valid].max(initial=0))


def main(rows: int = 1000, runs: int = 2000) -> None:
    print("| True error | Bound broken | Mean coverage | Best valid coverage |\n|---|---|---|---|")
    for world in WORLDS:
        print("| {} | {:.1%} | {:.1%} | {:.1%} |".format(world, *simulate(world, rows, runs)))


if __name__ == "__main__":
    typer.run(main)
