"""How often a paragraph with an invented number or name is one that RAGTruth's annotators marked. Needs no model."""

from pathlib import Path

import typer

from guardrail.evidence import Evidence
from guardrail.policy import without_evidence
from guardrail.signals import measure
from guardrail.text.markup import prose
from guardrail_calibration import read_rows
from guardrail_calibration.rows import in_part


def main(data: Path) -> None:
    rows = [
        row for row in in_part(read_rows(data), "development") if not without_evidence(row.exchange, row.response or "")
    ]
    print(f"{len(rows)} answers, {sum(not row.correct for row in rows)} marked")
    for name in ("invented_numbers", "invented_names"):
        found = [row for row in rows if measure([name], Evidence(row.exchange, prose(row.response or "")), {})[name]]
        print(f"{name}: {len(found)} answers, {sum(not row.correct for row in found)} marked")


if __name__ == "__main__":
    typer.run(main)
