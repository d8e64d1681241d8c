"""The time and peak memory of `guardrail score` as a file grows, with an instant model and an empty store."""

import json
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path
from typing import Annotated

import typer

from guardrail_calibration import read_rows

MODEL = 'from guardrail.testing import ScriptedModel\nmodel = ScriptedModel({"?": ["the first", "the first", "1874"]})'


def main(data: Path, sizes: Annotated[list[int] | None, typer.Argument()] = None) -> None:
    squad = read_rows(data)
    for size in sizes or (10_000, 100_000):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "instant.py").write_text(MODEL)
            with Path(folder, "rows.jsonl").open("w") as file:
                for number, row in zip(range(size), cycle(squad)):
                    print(json.dumps({"question": f"{row.question} ({number})?", "contexts": row.contexts}), file=file)
            command = ["score", "rows.jsonl", "--model=instant:model", "--out=verdicts.jsonl", "--store=."]
            started = time.perf_counter()
            with subprocess.Popen([Path(sys.executable).with_name("guardrail"), *command], cwd=folder) as process:
                _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            print(f"{size:,} rows: {time.perf_counter() - started:.0f} s, {usage.ru_maxrss / 1024:.0f} MB at the peak")


if __name__ == "__main__":
    typer.run(main)
