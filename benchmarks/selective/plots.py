"""The plots of selective answering, with a panel for each cell."""

import math

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from benchmarks.page import interval, panels
from benchmarks.selective.cells import Cell
from benchmarks.selective.methods import METHODS
from guardrail_calibration.metrics import risk_coverage

_CURVES = ("sequence_logprob", "entropy", "sar", "saplma", "lookback_lens", "feature_gaps")


def plots(cells: list[Cell]) -> dict[str, Figure]:
    return {"prr": _prr(cells), "risk-coverage": _risk_coverage(cells)}


def _panels(cells: list[Cell]) -> Figure:
    rows = math.ceil(len(cells) / 4)
    figure, grid = panels(rows, math.ceil(len(cells) / rows), sharey=True)
    for axes in grid.flat[len(cells) :]:
        axes.remove()
    return figure


def _prr(cells: list[Cell]) -> Figure:
    figure = _panels(cells)
    for axes, cell in zip(figure.axes, cells, strict=True):
        for place, column in enumerate(METHODS):
            draws, colour = cell.draws(column), "C3" if column == "feature_gaps" else "C0"
            axes.hlines(-place, *interval(draws), color=colour)
            axes.plot(draws[0], -place, "o", color=colour, markersize=4)
        axes.set_yticks(range(0, -len(METHODS), -1), METHODS.values())
        axes.set(title=str(cell), xlabel="PRR × 100", xlim=(-30, 100))
    return figure


def _risk_coverage(cells: list[Cell]) -> Figure:
    figure = _panels(cells)
    for axes, cell in zip(figure.axes, cells, strict=True):
        for place, column in enumerate(_CURVES):
            _, passed, wrong = risk_coverage(cell.lines.get(column, cell.lines.correct * math.nan), cell.lines.correct)
            shown = passed >= 10  # fewer answers give only noise
            axes.plot(passed[shown] / len(cell.lines), (wrong / passed)[shown], f"C{place}", label=METHODS[column])
        axes.set(title=str(cell), xlabel="Answered", xlim=(0, 1), ylim=(0, 1))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.supylabel("Wrong among those", fontsize="medium")
    figure.legend(handles=figure.axes[0].get_lines(), loc="outside lower center", ncols=3)
    return figure
