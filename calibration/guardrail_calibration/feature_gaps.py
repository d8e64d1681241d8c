"""Fitting feature gaps: a direction for each feature, the layer at which to read it, and three weights."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from guardrail.probe import Direction, Probe
from guardrail_calibration.metrics import Floats, auroc, prr
from guardrail_calibration.observations import Observation


def candidate_layers(layers: tuple[int, ...]) -> tuple[int, ...]:
    """The early ones are skipped, in the paper's proportion of 7 in 32."""
    return layers[max(1, round(len(layers) * 7 / 32)) :]


class GapFitter:
    def __init__(self, observations: Sequence[Observation], layers: tuple[int, ...]) -> None:
        self._layers = layers
        self._states = [o.evidence.reading.states for o in observations if o.evidence.reading]
        self._groups = [o.group for o in observations]
        self._correct = np.array([o.correct for o in observations])
        states = np.array([[row[layer] for layer in layers] for row in self._states])
        self._components: dict[str, Floats] = {}
        for feature in sorted({feature for o in observations for feature in o.differences}):
            differences = np.array([o.differences[feature] for o in observations if feature in o.differences])
            if len(differences) > 1:
                self._components[feature] = np.array([_first_component(layer) for layer in differences.swapaxes(0, 1)])
        self._projections = {name: np.einsum("rld,ld->lr", states, axes) for name, axes in self._components.items()}

    def probe(self, rows: NDArray[np.intp] | slice = slice(None)) -> Probe:
        correct = self._correct[rows]
        directions, columns = {}, []
        for feature, projections in self._projections.items():
            scores = projections[:, rows]
            signs = [1 if auroc(layer, correct) >= 0.5 else -1 for layer in scores]
            best = int(np.argmax([prr(sign * layer, correct) for sign, layer in zip(signs, scores, strict=True)]))
            scale = signs[best] / (scores[best].std() or 1.0)
            columns.append((scores[best] - scores[best].mean()) * scale)
            directions[feature] = (best, scores[best].mean() * scale, self._components[feature][best] * scale)
        regression = LogisticRegression().fit(np.transpose(columns), ~correct)
        return Probe(
            intercept=regression.intercept_[0],
            directions={
                feature: Direction(layer=self._layers[best], weight=weight, offset=offset, vector=_shortened(vector))
                for (feature, (best, offset, vector)), weight in zip(
                    directions.items(), regression.coef_[0], strict=True
                )
            },
        )

    def held_out_scores(self) -> Floats:
        """Each row's score from a probe that did not see its label. On its own rows a probe looks better than it is."""
        scores = np.zeros(len(self._correct))
        folds = GroupKFold(min(5, len(set(self._groups))))
        for fitting, held_out in folds.split(scores, groups=self._groups):
            if len(set(self._correct[fitting])) == 2:
                probe = self.probe(fitting)
                scores[held_out] = [probe.logit(probe.project(self._states[row])) for row in held_out]
        return scores


def _first_component(differences: Floats) -> Floats:
    component: Floats = PCA(1, random_state=0).fit(differences).components_[0]
    return component


def _shortened(vector: Floats) -> list[float]:
    return [float(f"{value:.6g}") for value in vector]
