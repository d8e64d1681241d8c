from pathlib import Path
from typing import Annotated

import typer

from benchmarks import scores
from benchmarks.data import one_of_each_group
from benchmarks.missing_context.conditions import further_conditions, papers_conditions
from benchmarks.missing_context.measuring import draw, quantities
from guardrail.drivers import drive
from guardrail.errors import ModelError
from guardrail.evidence import Plan
from guardrail.scope import Limits
from guardrail_calibration.workbench import Setup, Workbench
from guardrail_cli.terminal import Terminal, progress


def main(
    model: Annotated[str, typer.Option(help="hf:NAME_OR_FOLDER or openai:NAME.")],
    data: Annotated[str, typer.Option(help="A file, or a public data set's name.")],
    limit: Annotated[int, typer.Option(min=1, help="Paragraphs, with one random question each.")] = 400,
    further: Annotated[int, typer.Option(min=0, help="How many of them are also masked, and swapped.")] = 150,
    samples: Annotated[int, typer.Option(min=2)] = 10,
    temperature: float = 0.7,
    judge: Annotated[str | None, typer.Option(help="A model that labels, in place of reference matching.")] = None,
    results: Path = scores.RESULTS,
    store: Path | None = None,
) -> None:
    """Sample answers while the context goes missing, and save each row's accuracy and uncertainty."""
    pool = one_of_each_group(data)
    rows, bench = pool[:limit], Workbench(Setup(model, judge=judge, store=store))
    plan, is_remote = Plan(frozenset(), samples, temperature), not bench.panel.layers
    prompts = (
        papers_conditions(row) | (further_conditions(row, pool[at + 1 :] + pool[:at]) if at < further else {})
        for at, row in enumerate(rows)
    )
    jobs = ((row.exchange, draw(own, plan, one_at_a_time=is_remote)) for row, own in zip(rows, prompts, strict=True))
    limits = Limits(bench.panel.timeout).of_batch(10 * samples)  # a row makes so many calls at most
    drawn = progress(drive(bench.panel, jobs, limits), "Sampling", len(rows))
    lines: list[dict[str, object]] = []
    for row, own in zip(rows, drawn, strict=True):
        if isinstance(own, ModelError):
            Terminal().note(f"Left out {row.place}: {own}.")
        else:
            lines += quantities(row, own, bench)
    scores.save(results / "missing_context" / f"{scores.short_name(model)}.csv", lines)


if __name__ == "__main__":
    typer.run(main)
