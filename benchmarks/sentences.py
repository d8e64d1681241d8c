"""Have a model answer SQuAD questions in full sentences, and write them as plain rows with their references."""

import json
from pathlib import Path
from typing import Literal

import typer

from guardrail.exchange import Message
from guardrail.model import Completion, Request
from guardrail_calibration import read_rows
from guardrail_calibration.models import load_model
from guardrail_calibration.rows import Row, final_sample, in_part, split
from guardrail_calibration.store import StoredModel
from guardrail_cli.terminal import progress

_BATCH = 24


def request(row: Row) -> Request:
    instruction = Message("system", "Answer the question from the context, in a full sentence.")
    asked = Message("user", f"Context: {row.contexts[0].strip()}\n\nQuestion: {row.question}")
    return Request((instruction, asked), max_tokens=64)


def main(
    data: Path, model: str, part: Literal["development", "final"], limit: int, out: Path, store: Path | None = None
) -> None:
    fitting, certifying = split(in_part(read_rows(data), "development"), 256)
    rows = (final_sample(read_rows(data)) if part == "final" else fitting + certifying)[:limit]
    writer, batches = StoredModel(load_model(model), store), range(0, len(rows), _BATCH)
    with out.open("w", encoding="utf-8") as file:
        for start in progress(batches, "Answering", len(batches)):
            batch = rows[start : start + _BATCH]
            for row, reply in zip(batch, writer.complete([request(row) for row in batch]), strict=True):
                assert isinstance(reply, Completion)
                fields = {name: getattr(row, name) for name in ("id", "question", "contexts", "references")}
                print(json.dumps({**fields, "response": reply.text}), file=file)


if __name__ == "__main__":
    typer.run(main)
