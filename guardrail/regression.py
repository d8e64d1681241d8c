"""A logistic regression on named signals, centred on the rows that it was fitted with."""

import math
from collections.abc import Collection, Mapping
from typing import Self

import numpy as np
from pydantic import model_validator

from guardrail.schema import Schema
from guardrail.signals import number


class Regression(Schema):
    signals: list[str]
    weights: list[float]
    means: list[float]
    covariance: list[list[float]]
    intercept: float

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        for name in self.signals:
            number(name)
        if {len(self.covariance), *map(len, [self.weights, self.means, *self.covariance])} != {len(self.signals)}:
            raise ValueError("weights, means and covariance must have one entry for each signal")
        return self

    def over(self, names: Collection[str]) -> Self:
        """With only these signals. The others hand them their weight, as far as these predict them."""
        kept = [at for at, name in enumerate(self.signals) if name in names]
        if len(kept) == len(self.signals):
            return self
        weights, covariance = np.array(self.weights), np.array(self.covariance)
        among, shared = covariance[np.ix_(kept, kept)], covariance[kept] @ weights
        handed = np.linalg.lstsq(among, shared)[0]
        # What they do not predict is now noise, which draws every risk towards a half.
        noise = max(weights @ covariance @ weights - handed @ shared, 0.0)
        scale = 1 / math.sqrt(1 + math.pi * noise / 8)
        return self.model_copy(
            update={
                "signals": [self.signals[at] for at in kept],
                "weights": (scale * handed).tolist(),
                "means": [self.means[at] for at in kept],
                "covariance": among.tolist(),
                "intercept": scale * self.intercept,
            }
        )

    def contributions(self, numbers: Mapping[str, float]) -> dict[str, float]:
        """What each signal adds to the log-odds of being wrong."""
        terms = zip(self.signals, self.weights, self.means, strict=True)
        return {name: weight * (numbers[name] - mean) for name, weight, mean in terms}

    def risk(self, numbers: Mapping[str, float]) -> float:
        logit = self.intercept + sum(self.contributions(numbers).values())
        return (1 + math.tanh(logit / 2)) / 2  # the logistic, safe from overflow
