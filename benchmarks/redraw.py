"""Redraw the tables and plots of the docs' comparisons, from the saved scores alone."""

import re
from pathlib import Path

import typer
from matplotlib.figure import Figure

from benchmarks import scores
from benchmarks.detection import tables as detection_tables
from benchmarks.missing_context import plots as context_plots
from benchmarks.missing_context import tables as context_tables
from benchmarks.missing_context.run import saved_runs
from benchmarks.peers import tables as peer_tables
from benchmarks.selective import plots as selective_plots
from benchmarks.selective import tables as selective_tables
from benchmarks.selective.cells import saved_cells

DOCS = Path(__file__).parents[1] / "docs"
PAGES = (DOCS / "comparison.md", DOCS / "detection.md")

_TABLE = re.compile(r"(<!-- table: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def main(results: Path = scores.RESULTS, out: Path = DOCS) -> None:
    """A table with no scores in `results` is left empty."""
    tables: dict[str, str] = {}
    plots: dict[str, Figure] = {}
    if runs := saved_runs(results):
        tables |= context_tables.tables(runs)
        plots |= context_plots.plots(runs)
    if cells := saved_cells(results):
        tables |= selective_tables.tables(cells)
        plots |= selective_plots.plots(cells)
    if folders := sorted((results / "peers").glob("*/")):
        tables |= peer_tables.tables(folders)
    if (results / "detection").is_dir():
        tables |= detection_tables.tables(results / "detection", cells)
    if not tables:
        raise typer.BadParameter(f"{results} has no scores.")

    (out / "plots").mkdir(parents=True, exist_ok=True)
    for name, figure in plots.items():
        figure.savefig(out / "plots" / f"{name}.png", dpi=90)
    for page in PAGES:
        text = _TABLE.sub(lambda old: f"{old[1]}{tables.get(old[2], '')}\n{old[3]}", page.read_text("utf-8"))
        (out / page.name).write_text(text, "utf-8")


if __name__ == "__main__":
    typer.run(main)
