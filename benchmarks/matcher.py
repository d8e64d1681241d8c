"""How often reference matching agrees with a language model that read the same answers."""

import csv
from collections import Counter
from itertools import groupby
from pathlib import Path

import typer

from benchmarks.detection.sentences import request
from guardrail.model import Completion, Request
from guardrail_calibration import read_rows
from guardrail_calibration.labels import is_correct
from guardrail_calibration.store import StoredModel
from guardrail_transformers import LocalModel


def main(data: Path, store: Path | None = None) -> None:
    rows = {row.id: row for row in read_rows(data)}
    with Path(__file__).with_name("results").joinpath("model-labelled.csv").open() as file:
        labels = list(csv.DictReader(file))
    for (name, form), group in groupby(labels, lambda label: (label["model"], label["form"])):
        # The labels are of the answers that float32 gives.
        model, counts = (
            StoredModel(LocalModel(f"HuggingFaceTB/{name}", dtype="float32"), store),
            Counter[tuple[bool, bool]](),
        )
        for label in group:
            row = rows[label["id"]]
            (reply,) = model.complete([request(row) if form == "sentence" else Request(row.exchange.prompt)])
            assert isinstance(reply, Completion)
            counts[label["correct"] == "1", is_correct(row, reply.text)] += 1
        print(
            f"{name}, {form}: agrees on {counts[True, True] + counts[False, False]} of {counts.total()}; "
            f"right but matched as wrong {counts[True, False]}, wrong but matched as right {counts[False, True]}"
        )


if __name__ == "__main__":
    typer.run(main)
