"""One round of a check: which signals to measure, how to weigh them, and whether to stop there."""

import math
from collections.abc import Collection, Mapping
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from guardrail.schema import Schema
from guardrail.signals import number

Probability = Annotated[float, Field(ge=0, le=1)]


class Stage(Schema):
    """A logistic regression for the risk, centred on the rows that it was fitted with."""

    signals: list[str]
    weights: list[float]
    means: list[float]
    covariance: list[list[float]]
    intercept: float
    samples: int = Field(10, ge=2, le=1000)
    stop_below: Probability = 0.0
    stop_above: Probability = 1.0
    """A risk outside these two is final, and later stages are not run."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for name in self.signals:
            number(name)
        if {len(self.covariance), *map(len, [self.weights, self.means, *self.covariance])} != {len(self.signals)}:
            raise ValueError("weights, means and covariance must have one entry for each signal")
        return self

    def contributions(self, numbers: Mapping[str, float]) -> dict[str, float]:
        """What each number adds to the log-odds of being wrong.

        A signal that is missing hands its weight to those present, as far as they predict it.
        """
        present = [index for index, name in enumerate(self.signals) if name in numbers]
        weights = np.array(self.weights)
        if len(present) < len(self.signals):
            covariance = np.array(self.covariance)[present]
            weights = np.linalg.lstsq(covariance[:, present], covariance @ weights)[0]
        return {
            self.signals[index]: float(weight) * (numbers[self.signals[index]] - self.means[index])
            for index, weight in zip(present, weights, strict=True)
        }

    def risk(self, contributions: Collection[float]) -> float:
        return (1 + math.tanh((self.intercept + sum(contributions)) / 2)) / 2  # the logistic, safe from overflow

    def stops_at(self, risk: float) -> bool:
        return not self.stop_below <= risk <= self.stop_above
