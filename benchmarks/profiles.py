"""Measure a shipped profile on SQuAD's final part: one random question from each paragraph."""

import csv
from pathlib import Path

import numpy as np
import typer
from scipy.stats import binomtest

from guardrail import Guard
from guardrail_calibration import auroc, prr, read_rows
from guardrail_calibration.labels import is_correct
from guardrail_calibration.rows import final_sample
from guardrail_calibration.store import StoredModel
from guardrail_cli.models import load_model
from guardrail_cli.terminal import progress


def main(data: Path, model: str, profile: Path, out: Path, limit: int | None = None, store: Path | None = None) -> None:
    rows = final_sample(read_rows(data))[:limit]
    guard = Guard(StoredModel(load_model(model), store), profile=profile)
    verdicts = list(progress(guard.judge(row.exchange for row in rows), "Scoring", len(rows)))
    correct = np.array([is_correct(row, verdict.response) for row, verdict in zip(rows, verdicts, strict=True)])
    signals = guard.rules.profile.signals
    with out.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["id", "correct", "action", "risk", *signals])
        for row, right, verdict in zip(rows, correct, verdicts, strict=True):
            numbers = [verdict.risk, *map(verdict.signals.get, signals)]
            table.writerow([row.id, int(right), verdict.action, *("" if n is None else f"{n:.5g}" for n in numbers)])

    passed = correct[[verdict.action == "answer" for verdict in verdicts]]
    risks = [verdict.risk for verdict in verdicts]
    print(f"{len(rows)} rows; unguarded, {1 - correct.mean():.1%} are wrong; answered {len(passed) / len(rows):.1%}")
    if len(passed):
        errors = binomtest(int((~passed).sum()), len(passed))
        low, high = errors.proportion_ci(0.9)
        print(f"wrong among those: {errors.k} of {errors.n}, {errors.statistic:.1%} (90%: {low:.1%} to {high:.1%})")
    if 0 < correct.mean() < 1:
        print(f"PRR {100 * prr(risks, correct):.0f}, AUROC {100 * auroc(risks, correct):.0f}")


if __name__ == "__main__":
    typer.run(main)
