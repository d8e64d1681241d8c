"""Fitting feature gaps: a direction for each feature, the layer at which to read it, and three weights."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from guardrail.probe import Direction, Probe
from guardrail_calibration.metrics import Floats, auroc, prr
from guardrail_calibration.observations import Observation
from guardrail_calibration.weights import folds


def candidate_layers(layers: tuple[int, ...]) -> tuple[int, ...]:
    """The early ones are skipped, in the paper's proportion of 7 in 32."""
    return layers[max(1, round(len(layers) * 7 / 32)) :]


def differences_by_feature(observations: Sequence[Observation]) -> dict[str, Floats]:
    """By layer, row and dimension, for each feature that more than one row has."""
    features = sorted({feature for o in observations for feature in o.differences})
    found = {name: [o.differences[name] for o in observations if name in o.differences] for name in features}
    return {name: np.stack(rows, axis=1) for name, rows in found.items() if len(rows) > 1}


def principal_axes(observations: Sequence[Observation]) -> dict[str, Floats]:
    """The first principal component of each feature's differences, at each layer."""
    return {
        feature: np.array([PCA(1, random_state=0).fit(layer).components_[0] for layer in differences])
        for feature, differences in differences_by_feature(observations).items()
    }


class GapFitter:
    """`axes` are each feature's directions, by layer. By default they are the paper's: see `principal_axes`."""

    def __init__(
        self, observations: Sequence[Observation], layers: tuple[int, ...], axes: Mapping[str, Floats] | None = None
    ) -> None:
        self._layers, self._axes = layers, principal_axes(observations) if axes is None else axes
        self._states = [o.evidence.reading.states for o in observations]
        self._groups = [o.group for o in observations]
        self._correct = np.array([o.correct for o in observations])
        states = np.array([[row[layer] for layer in layers] for row in self._states])
        self._projections = {name: np.einsum("rld,ld->lr", states, own) for name, own in self._axes.items()}

    def probe(self, rows: NDArray[np.intp] | slice = slice(None)) -> Probe:
        correct = self._correct[rows]
        directions, columns = {}, []
        for feature, projections in self._projections.items():
            scores = projections[:, rows]
            signs = [1 if auroc(layer, correct) >= 0.5 else -1 for layer in scores]
            best = int(np.argmax([prr(sign * layer, correct) for sign, layer in zip(signs, scores, strict=True)]))
            scale = signs[best] / (scores[best].std() or 1.0)
            columns.append((scores[best] - scores[best].mean()) * scale)
            directions[feature] = (best, scores[best].mean() * scale, self._axes[feature][best] * scale)
        regression = LogisticRegression().fit(np.transpose(columns), ~correct)
        return Probe(
            intercept=regression.intercept_[0],
            directions={
                feature: Direction.of(self._layers[best], weight, offset, vector)
                for (feature, (best, offset, vector)), weight in zip(
                    directions.items(), regression.coef_[0], strict=True
                )
            },
        )

    def held_out_scores(self) -> Floats:
        """Each row's score from a probe that did not see its label. On its own rows a probe looks better than it is."""
        scores = np.zeros(len(self._correct))
        for fitting, held_out in folds(self._groups):
            if len(set(self._correct[fitting])) == 2:
                probe = self.probe(fitting)
                scores[held_out] = [probe.read(self._states[row]) for row in held_out]
        return scores
