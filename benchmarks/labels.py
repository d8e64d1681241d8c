"""How often so many labels certify a target, and at what coverage: by drawing them from a benchmark's scored rows."""

from pathlib import Path

import numpy as np
import typer

from benchmarks import scores
from guardrail_calibration import select_threshold

TARGETS = (0.05, 0.1, 0.15)


def main(results: Path = scores.RESULTS, runs: int = 1000) -> None:
    rows = scores.load(results / "detection/shipped.csv").query("data == 'SQuAD' and way == 'text'")
    risks, correct, chance = (
        rows.certified.fillna(np.inf).to_numpy(),
        rows.correct.to_numpy(bool),
        np.random.default_rng(0),
    )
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
