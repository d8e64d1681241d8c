"""A fitted reading of hidden states: a few directions, and a weight for each."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import NonNegativeInt

from guardrail.errors import UsageError
from guardrail.model import Vector
from guardrail.schema import Schema


class Direction(Schema):
    layer: NonNegativeInt
    weight: float
    offset: float
    vector: list[float]
    """Signed so that a projection, less `offset`, is above 0 towards being wrong."""

    @classmethod
    def of(cls, layer: int, weight: float, offset: float, vector: Iterable[float]) -> Self:
        """With no more digits than matter, since a profile is mostly these."""
        return cls(layer=layer, weight=weight, offset=offset, vector=[float(f"{value:.6g}") for value in vector])

    @cached_property
    def array(self) -> Vector:
        return np.array(self.vector, dtype=np.float32)


class Probe(Schema):
    directions: dict[str, Direction]
    intercept: float

    @property
    def layers(self) -> set[int]:
        return {direction.layer for direction in self.directions.values()}

    def project(self, states: Mapping[int, Vector]) -> dict[str, float]:
        if any(len(states[d.layer]) != len(d.vector) for d in self.directions.values()):
            raise UsageError("The profile was fitted on hidden states of another size. Calibrate one for this model.")
        return {name: float(states[d.layer] @ d.array) - d.offset for name, d in self.directions.items()}

    def read(self, states: Mapping[int, Vector]) -> float:
        return self.logit(self.project(states))

    def logit(self, projections: Mapping[str, float]) -> float:
        return self.intercept + sum(d.weight * projections[name] for name, d in self.directions.items())
