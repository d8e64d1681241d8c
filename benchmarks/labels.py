"""How often so many labels certify a target, and at what coverage: by drawing them from a benchmark's scored rows."""

import csv
from pathlib import Path

import numpy as np
import typer

from guardrail_calibration import select_threshold

TARGETS = (0.05, 0.1, 0.15)


def main(scores: Path = Path(__file__).parent / "results/generic.csv", runs: int = 1000) -> None:
    with scores.open() as file:
        rows = list(csv.DictReader(file))
    risks = np.array([float(row["risk"] or "inf") for row in rows])
    correct, chance = np.array([row["correct"] == "1" for row in rows]), np.random.default_rng(0)
    print("| Labels | " + " | ".join(f"`max_error` {target:g}" for target in TARGETS) + " |")
    for labels in (100, 200, 500, 1000):
        cells = []
        for target in TARGETS:
            draws = chance.integers(len(rows), size=(runs, labels))
            thresholds = (select_threshold(risks[drawn], correct[drawn], target) for drawn in draws)
            coverage = [np.mean(risks <= threshold) for threshold in thresholds if threshold is not None]
            cells.append(f"{len(coverage) / runs:.0%}" + (f", answering {np.mean(coverage):.0%}" if coverage else ""))
        print(f"| {labels:,} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    typer.run(main)
