"""Figures with their intervals, tables and plots, as the docs show them."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray

from guardrail_calibration.metrics import Floats

RESAMPLES = 500


def bootstrap(statistic: Callable[[NDArray[np.intp]], ArrayLike], groups: ArrayLike) -> Floats:
    """`statistic` of all the rows' indices, and then of each resample of whole groups.

    A group is repeated a Poisson number of times, drawn from its name alone. So a difference or a mean of two results
    is paired wherever they have groups in common.
    """
    codes, names = pd.factorize(np.asarray(groups))
    repeats = np.array(list(map(_repeats, names)), dtype=int).reshape(-1, RESAMPLES + 1)[codes]
    return np.array([statistic(np.arange(len(codes)).repeat(own)) for own in repeats.T], dtype=float)


@cache
def _repeats(group: str) -> NDArray[np.int64]:
    return np.append(1, np.random.default_rng(zlib.crc32(group.encode())).poisson(1, RESAMPLES))


def interval(draws: Floats) -> tuple[float, float]:
    """Holds 90% of the resamples."""
    known = draws[1:][~np.isnan(draws[1:])]
    low, high = np.quantile(known, [0.05, 0.95]) if len(known) else (np.nan, np.nan)
    return low, high


def number(value: float, digits: int = 0) -> str:
    return "–" if np.isnan(value) else f"{round(value, digits) + 0.0:,.{digits}f}".replace("-", "−")


def with_interval(draws: Floats, digits: int = 0) -> str:
    low, high = (number(end, digits) for end in interval(draws))
    return "–" if np.isnan(draws[0]) else f"{number(draws[0], digits)} ({low} to {high})"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = ("| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows))
    return "\n".join(lines)


def panels(rows: int, columns: int, **options: bool | str) -> tuple[Figure, NDArray[Any]]:
    figure = Figure((3.4 * columns, 2.9 * rows), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **options)  # type: ignore[call-overload]
    for axes in grid.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure, grid


def model_label(name: str) -> str:
    return name.removeprefix("SmolLM2-").removesuffix("-Instruct")
