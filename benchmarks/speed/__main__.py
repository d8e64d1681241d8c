import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from platformdirs import user_cache_path

from benchmarks.page import table
from benchmarks.peers.environments import TRUTHTORCH, UQLM, Worker
from benchmarks.speed import batches
from benchmarks.speed.answers import Answering
from benchmarks.speed.memory import peak_megabytes
from benchmarks.speed.turns import in_turns
from guardrail import Guard
from guardrail.model import Request
from guardrail.shipped import DEFAULT_OBSERVER
from guardrail_calibration import read_rows
from guardrail_calibration.rows import Row, final_sample
from guardrail_transformers import LocalModel


def main(
    data: Path,
    model: str = DEFAULT_OBSERVER,
    lengths: Annotated[str, typer.Option(help="TOKENS:ROWS, for each length of context.")] = "200:8,2000:2,7000:1",
    paragraph_tokens: int = 64,
    batch_rows: int = 32,
    peers: Annotated[bool, typer.Option(help="Whether to install and time TruthTorchLM and UQLM.")] = True,
    environments: Path = user_cache_path("guardrail") / "peers",  # noqa: B008
) -> None:
    """Print each table as it is done. The rows are the last of the final part."""
    local, pool = LocalModel(model), final_sample(read_rows(data))[::-1]
    counts = {int(tokens): int(rows) for tokens, rows in (pair.split(":") for pair in lengths.split(","))}
    rows = partial(_with_contexts_of, local.tokenizer, pool)
    shortest, longest = min(counts), max(counts)

    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for form, limit in {"short": Request.max_tokens, "paragraph": paragraph_tokens}.items():
        answering = Answering(local, form, limit)
        for contenders in answering.checks(), answering.observations():
            if form == "short":
                in_turns(contenders, rows(shortest, 1, skip=len(pool) // 2))  # loads the weights, and warms up
            for tokens, count in counts.items():
                columns[f"{form}, {tokens:,}"] |= _ratios(in_turns(contenders, rows(tokens, count)))
    _show(columns)

    seconds = in_turns(batches.contenders(local), [rows(shortest, batch_rows)])
    _show({"Rows a second": _ratios({name: batch_rows / own for name, own in seconds.items()}, "")})
    _show({"Peak memory": _ratios(peak_megabytes(model, rows(longest, 1)[0]), " MB")})
    if peers:
        with ExitStack() as stack:
            arguments = [model, local.settings["dtype"], str(local.device), ""]
            truthtorch, uqlm = (Worker(peer, environments, arguments, stack) for peer in (TRUTHTORCH, UQLM))
            _show({"Start-up": _ratios(in_turns(_starts(uqlm.python), range(4)))})
            sampling = _sampling(local, truthtorch)
            in_turns(sampling, rows(shortest, 1, skip=len(pool) // 2))
            _show({"Answer and entropy from 10 samples": _ratios(in_turns(sampling, rows(shortest, counts[shortest])))})


def _with_contexts_of(tokenizer: Any, pool: Sequence[Row], tokens: int, count: int, skip: int = 0) -> list[Row]:
    """Each row's own paragraph, then those of others, cut to this length."""

    def context(at: int) -> str:
        text = "\n\n".join(row.contexts[0] for row in pool[at : at + tokens // 40 + 1])
        return str(tokenizer.decode(tokenizer.encode(text, verbose=False)[:tokens]))

    return [replace(pool[at], contexts=(context(at),)) for at in range(skip, skip + count)]


def _sampling(local: LocalModel, truthtorch: Worker) -> dict[str, Callable[[Row], object]]:
    def theirs(row: Row) -> object:
        messages = [message._asdict() for message in row.exchange.prompt]
        return truthtorch.call("check", setup="entropy from 10", messages=messages, question=row.question, timed=True)

    ours = Guard(local, signals=["entropy"], samples=10)
    return {"`Guard.check`": lambda row: ours.check(row.question, row.contexts), "TruthTorchLM": theirs}


def _starts(with_uqlm: Path) -> dict[str, Callable[[int], object]]:
    def run(*command: str | Path) -> Callable[[int], object]:
        subprocess.run(command, check=True, capture_output=True)  # the first also compiles
        return lambda _: subprocess.run(command, check=True, capture_output=True)

    return {
        "`import uqlm`": run(with_uqlm, "-c", "import uqlm"),
        "`import guardrail`": run(sys.executable, "-c", "import guardrail"),
        "`guardrail --help`": run(batches.COMMAND, "--help"),
    }


def _ratios(measured: Mapping[str, float], unit: str = " s") -> dict[str, str]:
    """To the first, which also shows its own figure."""
    first, base = next(iter(measured.items()))
    return {name: f"{value / base:.2f}" for name, value in measured.items()} | {first: f"1 ({base:,.4g}{unit})"}


def _show(columns: Mapping[str, Mapping[str, str]]) -> None:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    print(
        table(["", *columns], ([name, *(own.get(name, "") for own in columns.values())] for name in names)) + "\n",
        flush=True,
    )


if __name__ == "__main__":
    typer.run(main)
