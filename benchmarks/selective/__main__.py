from functools import cache
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from benchmarks import scores
from benchmarks.data import a_few_of_each_group, with_whole_stories
from benchmarks.selective.cases import Case, Dropped, Gatherer
from benchmarks.selective.comparing import Comparer
from benchmarks.selective.folds import Fitting
from benchmarks.selective.unfitted import unfitted
from guardrail_calibration.rows import Row
from guardrail_calibration.store import Store
from guardrail_calibration.workbench import Setup
from guardrail_cli.terminal import progress


def main(
    model: Annotated[str, typer.Option(help="hf:NAME_OR_FOLDER.")],
    data: Annotated[list[str], typer.Option(help="NAME=FILE, once for each data set. Each also fits for the others.")],
    test_data: Annotated[list[str] | None, typer.Option(help="The same, for a data set that fits nothing.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="Rows of each data set.")] = 320,
    samples: Annotated[int, typer.Option(min=2)] = 10,
    temperature: float = 0.7,
    stories: Annotated[Path | None, typer.Option(help="NarrativeQA's whole stories, in place of summaries.")] = None,
    judge: Annotated[str | None, typer.Option(help="A model that labels, in place of reference matching.")] = None,
    nli: Annotated[str, typer.Option(help="For semantic entropy.")] = "cross-encoder/nli-deberta-v3-small",
    similarity: Annotated[str, typer.Option(help="For SAR.")] = "sentence-transformers/all-MiniLM-L6-v2",
    results: Path = scores.RESULTS,
    store: Path | None = None,
) -> None:
    """Score each greedy answer by every method, and save the scores with the answer's label."""
    sources = dict(map(_named, data))
    rows = {name: a_few_of_each_group(source, limit) for name, source in sources.items()}
    rows |= {name: a_few_of_each_group(source, limit, "all") for name, source in map(_named, test_data or ())}
    if stories:
        rows = with_whole_stories(rows, stories)
    gatherer = Gatherer(Setup(model, judge=judge, store=store), samples, temperature)
    helpers = Comparer(nli, Store(store)), Comparer(similarity, Store(store)), gatherer.model.tokenizer
    fitting, folder = Fitting(gatherer.plan.layers), results / "selective" / scores.short_name(model)

    @cache
    def gathered(name: str) -> list[Case | Dropped]:
        return list(progress(gatherer.gather(rows[name], name in sources), name, len(rows[name])))

    def cases(name: str) -> list[Case]:
        return [one for one in gathered(name) if isinstance(one, Case)]

    for name in rows:
        own = cases(name)
        parts = [
            pd.DataFrame({"correct": [int(case.observation.correct) for case in own]}),
            pd.DataFrame(progress(unfitted(own, *helpers), "Comparing samples", len(own))),
            fitting.across_folds(own) if name in sources else None,
            fitting.from_elsewhere(own, {other: cases(other) for other in sources if other != name}),
        ]
        scores.save(folder / f"{name}.csv", _with_every_row(pd.concat(parts, axis=1), rows[name], gathered(name)))


def _named(given: str) -> tuple[str, str]:
    name, _, source = given.partition("=")
    return (name, source) if source else (Path(given).stem, given)


def _with_every_row(table: pd.DataFrame, rows: list[Row], gathered: list[Case | Dropped]) -> pd.DataFrame:
    lines = pd.DataFrame(
        {"id": row.id, "group": row.group, "dropped": None if isinstance(one, Case) else one}
        for row, one in zip(rows, gathered, strict=True)
    )
    return lines.join(table.set_axis(lines.index[lines.dropped.isna()]))


if __name__ == "__main__":
    typer.run(main)
