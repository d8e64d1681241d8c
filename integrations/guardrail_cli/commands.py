"""The commands and their options. Each imports its work late, so that `--help` is quick."""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from guardrail import GuardrailError, UsageError
from guardrail.shipped import DEFAULT_MODEL
from guardrail_cli.options import (
    Chain,
    Column,
    Data,
    InputKey,
    Judge,
    Limit,
    ModelName,
    Nli,
    Observer,
    ProfilePath,
    Ray,
    StoreFolder,
    check_destination,
    parse_columns,
    with_ray_address,
)
from guardrail_cli.terminal import Terminal, messages, plain

app = typer.Typer(
    help='Make a RAG system say "I\'m not sure" instead of answering wrongly.',
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.command()
def demo(
    question: Annotated[str | None, Argument(help="By default, a few that the documents do and don't answer.")] = None,
    docs: Annotated[Path | None, Option(help="A folder of .txt and .md files.")] = None,
    model: Annotated[str, Option(help="hf:NAME_OR_FOLDER or openai:NAME.")] = f"hf:{DEFAULT_MODEL}",
    profile: ProfilePath = None,
) -> None:
    """Show a retrieval chain's answers without and with the guard."""
    from guardrail_cli.demo import run_demo

    run_demo(question, docs, model, profile)


@app.command()
def calibrate(
    data: Data,
    model: ModelName = None,
    chain: Chain = None,
    observer: Observer = None,
    nli: Nli = None,
    max_error: Annotated[float, Option(help="The share of passed answers that may be wrong.")] = 0.1,
    confidence: Annotated[float, Option(help="The probability with which that bound holds.")] = 0.9,
    out: Annotated[Path, Option(help="Where to write the profile.")] = Path("profile.json"),
    report: Annotated[Path | None, Option(help="Where to write the HTML report. By default, beside it.")] = None,
    column: Column = None,
    judge: Judge = None,
    degrade: Annotated[float, Option(help="The share of rows that get a truncated, irrelevant or no context.")] = 0.0,
    allow_uncertified: Annotated[
        bool, Option("--allow-uncertified", help="If no threshold holds, keep the best, with no guarantee.")
    ] = False,
    signals: Annotated[str | None, Option(help="Names, separated by commas.")] = None,
    fit_rows: Annotated[int | None, Option(help="Rows that fit the scorer; 0 keeps the shipped one.")] = None,
    limit: Limit = None,
    part: Annotated[Literal["all", "development"], Option(help="development holds back a fixed quarter.")] = "all",
    input_key: InputKey = None,
    store: StoreFolder = None,
    ray: Ray = None,
) -> None:
    """Fit a profile, and certify its threshold. Run it again to resume, or to refit with no model call."""
    import guardrail_calibration
    from guardrail_calibration.rows import in_part

    report = report or out.with_name(f"{out.stem}-report.html")
    check_destination(out, data)
    check_destination(report, data, out)
    try:
        profile = guardrail_calibration.calibrate(
            in_part(guardrail_calibration.read_rows(data, parse_columns(column), needs_contexts=not chain), part),
            model,
            max_error=max_error,
            confidence=confidence,
            chain=chain,
            observer=observer,
            nli=nli,
            input_key=input_key,
            judge=judge,
            degrade=degrade,
            signals=[name.strip() for name in signals.split(",")] if signals else None,
            fit_rows=fit_rows,
            limit=limit,
            allow_uncertified=allow_uncertified,
            report=report,
            store=store,
            ray=ray,
            watcher=Terminal(),
        )
    except guardrail_calibration.NotCertifiedError as error:
        raise GuardrailError(
            f"{error}\nNo profile was written; {report} has the details. Another --max-error calls no model, and "
            "--allow-uncertified keeps the best threshold with no guarantee."
        ) from None
    profile.save(out)
    print(f"Wrote {out}{'' if profile.guarantee else ', marked as uncertified,'} and {report}.")


@app.command()
def evaluate(
    data: Data,
    model: ModelName = None,
    chain: Chain = None,
    observer: Observer = None,
    nli: Nli = None,
    profile: ProfilePath = None,
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    report: Annotated[Path | None, Option(help="Where to write an HTML report.")] = None,
    column: Column = None,
    judge: Judge = None,
    limit: Limit = None,
    input_key: InputKey = None,
    store: StoreFolder = None,
    ray: Ray = None,
) -> None:
    """Test a profile on new labelled rows. The exit status is 3 if its bound is broken."""
    import guardrail_calibration

    if report:
        check_destination(report, data, profile)
    evaluation = guardrail_calibration.evaluate(
        data,
        model,
        profile=profile,
        chain=chain,
        observer=observer,
        nli=nli,
        input_key=input_key,
        judge=judge,
        columns=parse_columns(column),
        limit=limit,
        report=report,
        store=store,
        ray=ray,
        watcher=Terminal(),
    )
    print(json.dumps(evaluation.to_dict(), indent=1) if as_json else evaluation)
    raise typer.Exit(3 if evaluation.bound == "broken" else 0)


@app.command()
def score(
    data: Data,
    out: Annotated[Path, Option(help="Where to write one verdict for each row, as JSON Lines.")],
    model: ModelName = None,
    chain: Chain = None,
    observer: Observer = None,
    nli: Nli = None,
    profile: ProfilePath = None,
    column: Column = None,
    input_key: InputKey = None,
    store: StoreFolder = None,
    ray: Ray = None,
) -> None:
    """Judge each row's response, or write an answer where it has none and judge that."""
    import guardrail_calibration

    check_destination(out, data, profile)
    verdicts = guardrail_calibration.score(
        data,
        model,
        profile=profile,
        chain=chain,
        observer=observer,
        nli=nli,
        input_key=input_key,
        columns=parse_columns(column),
        store=store,
        ray=ray,
        watcher=Terminal(),
    )
    statuses: Counter[str] = Counter()
    # An earlier result is replaced only by a whole one, and an interrupted run keeps what it has.
    partial = out.with_name(f"{out.name}.partial")
    with partial.open("w", encoding="utf-8", errors="backslashreplace", buffering=1) as file:
        for name, verdict in verdicts:
            print(json.dumps({**verdict.model_dump(), "id": name}, ensure_ascii=False), file=file)
            statuses[verdict.status] += 1
    partial.replace(out)
    print(f"{out}: " + ", ".join(f"{count} {status}" for status, count in statuses.most_common()) + ".")


def main() -> None:
    try:
        app(with_ray_address(sys.argv[1:]))
    except (GuardrailError, OSError) as error:
        messages.print(plain("Error: ", "bold red") + plain(str(error)))
        sys.exit(2 if isinstance(error, UsageError) else 1)
