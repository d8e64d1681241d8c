"""Fitting a linear probe on hidden states, afresh or as a correction to a shipped one."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import Ridge

from guardrail.model import Vector
from guardrail.probe import Direction, Probe
from guardrail_calibration.metrics import Floats
from guardrail_calibration.weights import Indices, folds

_PENALTY = 2.0  # for each dimension


def fit_probe(
    states: Sequence[Mapping[int, Vector]],
    wrong: Sequence[bool],
    groups: Sequence[str],
    prior: Probe | None = None,
    sources: Sequence[str] | None = None,
) -> tuple[Probe, Floats]:
    """The probe, and each row's score from one that did not see its group: on its own rows it looks too good.

    Rows are compared only within each of their `sources`.
    """
    layers = sorted(states[0])
    inputs = np.array([np.concatenate([one[layer] for layer in layers]) for one in states])
    start = np.concatenate([one.array for one in prior.directions.values()]) if prior else np.zeros(inputs.shape[1])
    centre, targets, within = inputs.mean(axis=0), np.array(wrong) - inputs @ start, inputs.copy()
    source = np.array(sources or [""] * len(inputs))
    for name in set(source):
        within[source == name] -= within[source == name].mean(axis=0)
        targets[source == name] -= targets[source == name].mean()
    spread = within.std(axis=0) + 1e-6

    def vector(rows: slice | Indices) -> Floats:
        ridge = Ridge(_PENALTY * len(spread), solver="cholesky").fit(within[rows] / spread, targets[rows])
        return np.asarray(start + ridge.coef_ / spread)

    held_out = np.zeros(len(inputs))
    for rest, own in folds(groups):
        held_out[own] = (inputs[own] - centre) @ vector(rest)
    parts = zip(layers, np.split(vector(slice(None)), len(layers)), np.split(centre, len(layers)), strict=True)
    directions = {f"layer {layer}": Direction.of(layer, 1.0, own @ mean, own) for layer, own, mean in parts}
    return Probe(directions=directions, intercept=0.0), held_out
