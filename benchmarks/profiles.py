"""Measure the guard with no profile of the user's, on SQuAD's final part: one random question from each paragraph."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import typer
from scipy.stats import binomtest

from guardrail import Guard
from guardrail.model import Completion, Model, Request, Result
from guardrail_calibration import auroc, prr, read_rows
from guardrail_calibration.labels import is_correct
from guardrail_calibration.models import load_model
from guardrail_calibration.rows import final_sample
from guardrail_calibration.store import StoredModel
from guardrail_cli.terminal import progress

Access = Literal["weights", "logprobs", "text"]


class BehindAnApi(Model):
    """A local model that gives no more than a server would."""

    def __init__(self, model: Model, gives_logprobs: bool) -> None:
        self.name, self.timeout, self._model, self._gives_logprobs = model.name, None, model, gives_logprobs

    def complete(self, requests: Sequence[Request]) -> list[Result]:
        return [
            replace(result, logprobs=None) if isinstance(result, Completion) and not self._gives_logprobs else result
            for result in self._model.complete(requests)
        ]


def share(count: int, total: int) -> str:
    if not total:
        return "none"
    low, high = binomtest(count, total).proportion_ci(0.9)
    return f"{count} of {total}, {count / total:.1%} (90%: {low:.1%} to {high:.1%})"


def main(
    data: Path, model: str, out: Path, access: Access = "weights", limit: int | None = None, store: Path | None = None
) -> None:
    rows, stored = final_sample(read_rows(data))[:limit], StoredModel(load_model(model), store)
    guard = Guard(stored if access == "weights" else BehindAnApi(stored, access == "logprobs"))
    verdicts = list(progress(guard.judge(row.exchange for row in rows), "Scoring", len(rows)))
    correct = np.array([is_correct(row, verdict.response) for row, verdict in zip(rows, verdicts, strict=True)])
    signals = sorted({name for verdict in verdicts for name in verdict.signals})
    with out.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["id", "correct", "action", "risk", *signals])
        for row, right, verdict in zip(rows, correct, verdicts, strict=True):
            numbers = [verdict.risk, *map(verdict.signals.get, signals)]
            table.writerow([row.id, int(right), verdict.action, *("" if n is None else f"{n:.5g}" for n in numbers)])

    passed, risks = (
        np.array([verdict.action == "answer" for verdict in verdicts]),
        [verdict.risk for verdict in verdicts],
    )
    print(f"{len(rows)} rows; unguarded, {1 - correct.mean():.1%} are wrong; answered {passed.mean():.1%}")
    print("wrong among those:", share(sum(passed & ~correct), sum(passed)))
    print("right answers withheld:", share(sum(~passed & correct), sum(correct)))
    print("wrong answers withheld:", share(sum(~passed & ~correct), sum(~correct)))
    if 0 < correct.mean() < 1:
        print(f"PRR {100 * prr(risks, correct):.0f}, AUROC {100 * auroc(risks, correct):.0f}")


if __name__ == "__main__":
    typer.run(main)
