from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer
from platformdirs import user_cache_path

from benchmarks import scores
from benchmarks.detection import shipping
from benchmarks.detection.cells import by_text_alone, observed_answers, own_answers
from benchmarks.detection.corpus import Corpus, family
from benchmarks.detection.paragraphs import paragraphs
from benchmarks.detection.prefitting import Prefitter
from benchmarks.detection.uqlm import Uqlm
from guardrail.shipped import DEFAULT_MODEL, DEFAULT_NLI, DEFAULT_OBSERVER
from guardrail_calibration.rows import Part
from guardrail_calibration.store import Store

_NEEDED = {"squad1", "narrativeqa", "ragtruth"}
_OPTIONAL = {"squad2", "qasper", "hotpotqa", "german", "chinese"}


def main(
    data: Annotated[list[str], typer.Option(help=f"NAME=FILE for {sorted(_NEEDED)}, and any of {sorted(_OPTIONAL)}.")],
    small: Annotated[str, typer.Option(help="Answers every data set, and observes.")] = f"hf:{DEFAULT_OBSERVER}",
    large: Annotated[str, typer.Option(help="Answers two, and stands for an API model.")] = f"hf:{DEFAULT_MODEL}",
    nli: str = f"hf:{DEFAULT_NLI}",
    limit: Annotated[int, typer.Option(min=1, help="Development rows of each data set.")] = 320,
    final_limit: Annotated[int, typer.Option(min=0, help="Final rows of each. With 0, none is looked at.")] = 64,
    profiles: Annotated[Path | None, typer.Option(help="A folder for the profiles, such as guardrail/shipped.")] = None,
    environments: Path = user_cache_path("guardrail") / "peers",  # noqa: B008
    results: Path = scores.RESULTS,
    store: Path | None = None,
) -> None:
    """Fit the profiles that the guard ships with, and score them and the baselines on rows that they did not see."""
    sources = dict(given.partition("=")[::2] for given in data)
    if not _NEEDED <= sources.keys() <= _NEEDED | _OPTIONAL:
        raise typer.BadParameter(f"--data takes NAME=FILE for {sorted(_NEEDED)}, and any of {sorted(_OPTIONAL)}.")
    corpus = Corpus(sources, {"small": small, "large": large}, nli, limit, final_limit, store)
    folder = results / "detection"
    parts: list[Part] = ["development", "final"] if final_limit else ["development"]
    elsewhere = cache(lambda name: Prefitter(corpus, without=name))

    shipped = shipping.certified(corpus)
    files: dict[str, str] = {size: scores.short_name(model) for size, model in corpus.models.items()}
    for name, profile in shipped.items() if profiles else ():
        profile.save(Path(profiles or "", f"{files.get(name, name)}.json"))
    if final_limit:
        scores.save(folder / "shipped.csv", shipping.on_final_rows(corpus, shipped))
    for name, table in zip(("paragraphs", "sentences"), paragraphs(corpus, shipped, parts), strict=True):
        scores.save(folder / f"{name}.csv", table)
    observed = (observed_answers(elsewhere(family(name)), name, parts) for name in ("squad1", "narrativeqa", "written"))
    scores.save(folder / "observed.csv", pd.concat(observed))
    with ExitStack() as stack:
        uqlm = Uqlm(environments, nli, Store(store), stack)
        names = [name for size, name in corpus.cells if size == "large"]
        texts = (by_text_alone(elsewhere(family(name)), shipped, name, parts, uqlm) for name in names)
        scores.save(folder / "text.csv", pd.concat(texts))
    cells = (
        own_answers(elsewhere(family(name)), shipped, size, name, parts).assign(model=files[size], data=name)
        for size, name in corpus.cells
    )
    scores.save(folder / "cells.csv", pd.concat(cells))


if __name__ == "__main__":
    typer.run(main)
