"""Many rows at once, against checking them one at a time."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.answers import as_input, write_rows
from guardrail import Guard
from guardrail_calibration import NotCertifiedError, calibrate, score
from guardrail_calibration.rows import Row
from guardrail_langchain import ChatLocal, guard, short_answer_prompt
from guardrail_transformers import LocalModel

COMMAND = Path(sys.executable).with_name("guardrail")


def contenders(model: LocalModel) -> dict[str, Callable[[Sequence[Row]], object]]:
    llm, checker = ChatLocal(model), Guard(model)
    safe = guard(short_answer_prompt() | llm, llm=llm)

    def on_a_file(run: Callable[[Path, str], object]) -> Callable[[Sequence[Row]], None]:
        def with_an_empty_store(rows: Sequence[Row]) -> None:
            with TemporaryDirectory() as folder, suppress(NotCertifiedError):
                run(write_rows(folder, rows), folder)

        return with_an_empty_store

    def command(path: Path, folder: str) -> None:
        options = f"--model=hf:{model.name}", f"--store={folder}", f"--out={folder}/verdicts.jsonl"
        subprocess.run([COMMAND, "score", path, *options], check=True, capture_output=True)

    return {
        "`Guard.check`, one at a time": lambda rows: [checker.check(row.question, row.contexts) for row in rows],
        "`guard().batch`": lambda rows: safe.batch(list(map(as_input, rows))),
        "`score`": on_a_file(lambda path, folder: list(score(path, model, store=folder))),
        "`calibrate`": on_a_file(lambda path, folder: calibrate(path, model, store=folder)),
        "`guardrail score`, with its start-up": on_a_file(command),
    }
