"""The commands and their options. Each imports its work late, so that `--help` is quick."""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from guardrail import Guard, GuardrailError, UsageError
from guardrail.shipped import DEFAULT_MODEL
from guardrail_cli.models import load_model
from guardrail_cli.terminal import messages, plain, progress

app = typer.Typer(
    help='Make a RAG system say "I\'m not sure" instead of answering wrongly.',
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Data = Annotated[Path, Argument(help="Plain rows as JSON Lines or JSON, or a SQuAD file.")]
ModelName = Annotated[str, Option("--model", help="hf:NAME_OR_FOLDER or openai:NAME.")]
ProfilePath = Annotated[Path | None, Option("--profile", help="By default a shipped one, with no guarantee.")]


@app.command()
def demo(
    question: Annotated[str | None, Argument(help="By default, a few that the documents do and don't answer.")] = None,
    docs: Annotated[Path | None, Option(help="A folder of .txt and .md files.")] = None,
    model: ModelName = f"hf:{DEFAULT_MODEL}",
    profile: ProfilePath = None,
) -> None:
    """Show a retrieval chain's answers without and with the guard."""
    from guardrail_cli.demo import run_demo

    run_demo(question, docs, model, profile)


@app.command()
def calibrate(
    data: Data,
    model: ModelName,
    out: Annotated[Path, Option(help="Where to write the profile.")] = Path("profile.json"),
    max_error: Annotated[float, Option(help="The share of passed answers that may be wrong.")] = 0.1,
    confidence: Annotated[float, Option(help="The probability with which that bound holds.")] = 0.9,
    signals: Annotated[str | None, Option(help="Names, separated by commas.")] = None,
    fit_rows: Annotated[int | None, Option(help="Rows that fit the scorer; 0 keeps the shipped one.")] = None,
    limit: Annotated[int | None, Option(help="The most rows to run.")] = None,
    part: Annotated[Literal["all", "development"], Option(help="development holds back a fixed quarter.")] = "all",
    store: Annotated[Path | None, Option(help="The evidence store's folder. By default, your cache.")] = None,
) -> None:
    """Fit a profile, and certify its threshold. Run it again to resume, or to refit with no model call."""
    import guardrail_calibration
    from guardrail_calibration.rows import in_part

    _check_destination(out, data)
    profile = guardrail_calibration.calibrate(
        in_part(guardrail_calibration.read_rows(data), part),
        load_model(model),
        max_error=max_error,
        confidence=confidence,
        signals=[name.strip() for name in signals.split(",")] if signals else None,
        fit_rows=fit_rows,
        limit=limit,
        store=store,
        progress=progress,
    )
    profile.save(out)
    assert profile.guarantee
    print(f"{out} {profile.guarantee}.\nCertified on {profile.guarantee.rows} independent rows.")


@app.command()
def score(
    data: Data,
    model: ModelName,
    out: Annotated[Path, Option(help="Where to write one verdict for each row, as JSON Lines.")],
    profile: ProfilePath = None,
) -> None:
    """Judge each row's response, or write an answer where it has none and judge that."""
    from guardrail_calibration import read_rows

    _check_destination(out, data, profile)
    rows = read_rows(data)
    verdicts = Guard(load_model(model), profile=profile).judge(row.exchange for row in rows)
    statuses: Counter[str] = Counter()
    # An earlier result is replaced only by a whole one, and an interrupted run keeps what it has.
    partial = out.with_name(f"{out.name}.partial")
    with partial.open("w", encoding="utf-8", errors="backslashreplace", buffering=1) as file:
        for verdict, row in zip(progress(verdicts, "Scoring", len(rows)), rows, strict=True):
            print(json.dumps({**verdict.model_dump(), "id": row.id}, ensure_ascii=False), file=file)
            statuses[verdict.status] += 1
    partial.replace(out)
    print(f"{out}: " + ", ".join(f"{count} {status}" for status, count in statuses.most_common()) + ".")


def main() -> None:
    try:
        app()
    except (GuardrailError, OSError) as error:
        messages.print(plain("Error: ", "bold red") + plain(str(error)))
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _check_destination(out: Path, *inputs: Path | None) -> None:
    """Before the model runs, not after."""
    if out.is_dir() or not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise UsageError(f"Cannot write {out}: give a file name in a folder that exists and is writable.")
    if out.exists() and not out.is_file():
        raise UsageError(f"Cannot write {out}: it is not a regular file.")
    if any(path and path.resolve() == out.resolve() for path in inputs):
        raise UsageError(f"--out would overwrite the input {out}. Choose another name.")
