"""Fitting a regression's weights. Each is held to its signal's direction, so that more doubt never lowers the risk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit
from sklearn.model_selection import GroupKFold

from guardrail.regression import Regression
from guardrail.signals import number
from guardrail_calibration.metrics import Floats, Labels

Indices = NDArray[np.intp]

_PENALTY = 3.0  # the signals say much the same, and a few hundred labels cannot tell them apart
_HOLDS = (100.0, 20.0, _PENALTY)  # how firmly weights may be held to a prior
_CLEAR_GAIN = 0.99  # a looser hold has to lower the loss to this share
_LEAST_SPREAD = 0.02
_FOLDS = 5


@dataclass(frozen=True)
class Table:
    """Labelled rows of numbers. One that is missing is NaN."""

    signals: list[str]
    values: Floats
    wrong: Floats
    """1 or 0, or a probability where one regression learns from another."""

    @classmethod
    def of(cls, numbers: Sequence[Mapping[str, float]], wrong: Sequence[bool], signals: list[str]) -> Self:
        values = [[row.get(name, np.nan) for name in signals] for row in numbers]
        return cls(
            signals, np.array(values, dtype=float).reshape(len(values), len(signals)), np.array(wrong, dtype=float)
        )

    def rows(self, at: Indices | Labels) -> "Table":
        return Table(self.signals, self.values[at], self.wrong[at])

    def columns(self, signals: list[str]) -> "Table":
        return Table(signals, self.values[:, [self.signals.index(name) for name in signals]], self.wrong)

    def measured(self) -> "Table":
        """Less the signals that no row has."""
        return self.columns([name for name, mean in zip(self.signals, self.means, strict=True) if not np.isnan(mean)])

    @property
    def means(self) -> Floats:
        return np.asarray(np.ma.masked_invalid(self.values).mean(axis=0).filled(np.nan))

    def logits(self, regression: Regression) -> Floats:
        return np.asarray(regression.intercept + np.nan_to_num(self.values - regression.means) @ regression.weights)


def folds(groups: Sequence[str]) -> list[tuple[Indices, Indices]]:
    """Rows to fit on and rows to test, which share no group."""
    return list(GroupKFold(min(_FOLDS, len(set(groups)))).split(np.zeros(len(groups)), groups=groups))


def fit_regression(
    table: Table, prior: Regression | None = None, hold: float = _PENALTY, sources: Sequence[str] | None = None
) -> Regression:
    """Weights are drawn towards those of `prior` by `hold`.

    Each of the rows' `sources` gets an intercept of its own, or signals would learn to tell hard data from easy.
    """
    known: dict[str, tuple[float, float, float]] = {}
    if prior:
        known = dict(
            zip(prior.signals, zip(prior.weights, prior.means, np.diag(prior.covariance), strict=True), strict=True)
        )
    start, centre, variances = np.transpose([known.get(name, (0.0, 0.0, 0.0)) for name in table.signals])
    means = np.where(np.isnan(table.means), centre, table.means)
    source = np.unique(sources or [""] * len(table.wrong), return_inverse=True)[1]
    offsets = np.array([table.rows(source == at).means for at in range(source.max() + 1)])
    centred = np.nan_to_num(table.values - offsets[source])
    # A signal that these rows hardly vary is not thereby free to take any weight.
    spread = np.sqrt(np.maximum(centred.var(axis=0), variances)).clip(_LEAST_SPREAD)
    directions = np.array([1 if number(name).risky_when == "high" else -1 for name in table.signals])
    scales = directions / spread
    count = len(offsets)
    expected = prior.intercept + start @ (means - centre) if prior else 0.0
    fitted = _penalised_logistic(
        np.c_[np.eye(count)[source], centred * scales],
        table.wrong,
        np.r_[[expected] * count, start * directions * spread],
        np.r_[[1.0 if prior else 0.0] * count, [hold if name in known else _PENALTY for name in table.signals]],
        count,
    )
    return Regression(
        signals=table.signals,
        weights=(fitted[count:] * scales).tolist(),
        means=means.tolist(),
        covariance=(centred.T @ centred / len(centred)).tolist(),
        intercept=float(fitted[source].mean()),
    )


def adjust_regression(table: Table, groups: Sequence[str], prior: Regression) -> tuple[Regression, float]:
    """Moved from `prior` only as far as held-out rows bear out, and its loss on those."""

    def loss(hold: float) -> float:
        tested = ((table.rows(own), fit_regression(table.rows(rest), prior, hold)) for rest, own in folds(groups))
        return sum(_loss(rows.logits(regression), rows.wrong) for rows, regression in tested)

    losses = {hold: loss(hold) for hold in _HOLDS}
    hold = next(hold for hold in _HOLDS if _CLEAR_GAIN * losses[hold] <= min(losses.values()))
    return fit_regression(table, prior, hold), losses[hold]


def _loss(logits: Floats, wrong: Floats) -> float:
    return float(-wrong @ log_expit(logits) - (1 - wrong) @ log_expit(-logits))


def _penalised_logistic(features: Floats, wrong: Floats, centre: Floats, penalties: Floats, free: int) -> Floats:
    """All but the first `free` parameters are at least 0."""

    def loss(parameters: Floats) -> tuple[float, Floats]:
        logits, away = features @ parameters, parameters - centre
        slope = (expit(logits) - wrong) @ features + penalties * away
        return _loss(logits, wrong) + float(penalties @ away**2) / 2, slope

    bounds = [(None, None)] * free + [(0, None)] * (len(centre) - free)
    return np.asarray(minimize(loss, centre, jac=True, bounds=bounds).x)
