"""The options that several commands share."""

import os
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from guardrail import UsageError

Data = Annotated[Path, Argument(help="Rows as CSV, TSV, xlsx, Parquet, JSON or JSON Lines, or a data set's name.")]
ModelName = Annotated[
    str | None,
    Option("--model", help="hf:NAME_OR_FOLDER, openai:NAME, module:attribute or none. By default, the chain's."),
]
Observer = Annotated[str | None, Option(help="hf:NAME_OR_FOLDER. It reads the answers, in the place of samples.")]
Nli = Annotated[str | None, Option(help="hf:NAME_OR_FOLDER of an NLI model. It compares sentences by meaning.")]
ProfilePath = Annotated[Path | None, Option("--profile", help="By default a shipped one, with no guarantee.")]
Chain = Annotated[str | None, Option(help="Your own chain, as module:attribute. It answers the questions.")]
InputKey = Annotated[str | None, Option(help="The key under which the chain takes its question, if that is not found.")]
Judge = Annotated[str | None, Option(help="A model that labels the answers, named as --model is.")]
Column = Annotated[
    list[str] | None, Option(metavar="FIELD=COLUMN", help="Which column holds a field. May be repeated.")
]
Limit = Annotated[int | None, Option(help="The most rows to run.")]
StoreFolder = Annotated[Path | None, Option("--store", help="The evidence store's folder. By default, your cache.")]
Ray = Annotated[
    str | None, Option(metavar="[ADDRESS]", help="Run on Ray: on this machine, or on the cluster at ADDRESS.")
]

_RAY_ADDRESS = re.compile(r"auto|local|ray://.+|[\w.\[\]:-]+:\d+")


def with_ray_address(arguments: list[str]) -> list[str]:
    """Typer has no option whose value may be left out."""
    following = [*arguments[1:], ""]
    return [
        "--ray=local" if argument == "--ray" and not _RAY_ADDRESS.fullmatch(after) else argument
        for argument, after in zip(arguments, following, strict=False)
    ]


def parse_columns(pairs: list[str] | None) -> dict[str, str]:
    if bad := [pair for pair in pairs or () if "=" not in pair]:
        raise UsageError(f"--column takes FIELD=COLUMN, as in references=Solution, not {bad[0]!r}.")
    return dict(pair.split("=", 1) for pair in pairs or ())


def check_destination(out: Path, *others: Path | None) -> None:
    """Before the model runs, not after."""
    if out.is_dir() or not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise UsageError(f"Cannot write {out}: give a file name in a folder that exists and is writable.")
    if out.exists() and not out.is_file():
        raise UsageError(f"Cannot write {out}: it is not a regular file.")
    if any(path and path.resolve() == out.resolve() for path in others):
        raise UsageError(f"Writing {out} would overwrite the input or another output. Choose another name.")
