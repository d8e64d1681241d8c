"""The saved scores of one model on one data set, and their metrics."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import scores
from benchmarks.page import RESAMPLES, bootstrap, model_label
from benchmarks.quality import METRICS, metrics, prr_alone
from benchmarks.selective.methods import METHODS
from guardrail_calibration.metrics import Floats

_FEWEST = 50


@dataclass
class Cell:
    model: str
    data: str
    lines: pd.DataFrame
    """Of the rows that were scored."""
    dropped: list[str]
    """Why each of the others was not."""
    _draws: dict[str, Floats] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.model} {self.data}{' †' * self.is_thin}"

    @property
    def is_thin(self) -> bool:
        """Whether it has too few right answers, or too few wrong ones, to mean much."""
        return bool(min(self.lines.correct.sum(), (1 - self.lines.correct).sum()) < _FEWEST)

    @property
    def is_cross_fitted(self) -> bool:
        return "feature_gaps" in self.lines

    def draws(self, column: str, metric: str = "prr") -> Floats:
        """A metric times 100, and its bootstrap. Only the main methods have more than PRR."""
        if column not in self.lines:
            return np.full(RESAMPLES + 1, np.nan)
        if column not in self._draws:
            values, correct = self.lines[column].to_numpy(float), self.lines.correct.to_numpy(bool)
            measure = metrics if column in METHODS else prr_alone
            self._draws[column] = bootstrap(lambda at: measure(values[at], correct[at]), self.lines.group)
        return self._draws[column][:, METRICS.index(metric)]


def saved_cells(results: Path) -> list[Cell]:
    folders = sorted((results / "selective").glob("*/"), reverse=True)
    tables = {path: scores.load(path) for folder in folders for path in sorted(folder.glob("*.csv"))}
    return [
        Cell(model_label(path.parent.name), path.stem, lines.dropna(subset="correct"), list(lines.dropped.dropna()))
        for path, lines in tables.items()
    ]


def mean_draws(cells: list[Cell], column: str, metric: str = "prr") -> Floats:
    """Over the cells that were cross-fitted and are not thin."""
    own = [cell.draws(column, metric) for cell in cells if cell.is_cross_fitted and not cell.is_thin]
    return np.mean(own, axis=0) if own else np.full(RESAMPLES + 1, np.nan)
