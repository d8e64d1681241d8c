"""SAPLMA: a small network on one hidden state of an answer."""

from collections.abc import Mapping, Sequence

import numpy as np
from sklearn.linear_model import RidgeClassifierCV
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from guardrail.model import Vector
from guardrail_calibration.metrics import Floats

Views = Mapping[tuple[int, str], Vector]
"""The states of one answer that it may use, by layer and pooling."""

_EPOCHS = 10


def upper_layers(last: int) -> list[int]:
    return [last * eighths // 8 for eighths in range(4, 9)]


class Saplma:
    """Uses whichever view fits the first answers that it is given best."""

    def __init__(self, answers: Sequence[Views], wrong: Sequence[bool]) -> None:
        def merit(view: tuple[int, str]) -> float:
            scaled = StandardScaler().fit_transform(_states(answers, view))
            return float(RidgeClassifierCV(alphas=(1e2, 1e3, 1e4)).fit(scaled, wrong).best_score_)

        self._view = max(answers[0], key=merit)
        self._scaler = StandardScaler().fit(_states(answers, self._view))
        batch = min(32, len(answers))
        self._network = MLPClassifier((256, 128, 64), batch_size=batch, random_state=np.random.RandomState(0))
        self.train(answers, wrong)

    def train(self, answers: Sequence[Views], wrong: Sequence[bool]) -> None:
        inputs = self._scaler.transform(_states(answers, self._view))
        for _ in range(_EPOCHS):
            self._network.partial_fit(inputs, wrong, classes=[False, True])

    def score(self, answers: Sequence[Views]) -> Floats:
        inputs = self._scaler.transform(_states(answers, self._view))
        if_right, if_wrong = np.log(self._network.predict_proba(inputs) + 1e-300).T
        return np.asarray(if_wrong - if_right)


def _states(answers: Sequence[Views], view: tuple[int, str]) -> Floats:
    return np.array([views[view] for views in answers], dtype=float)
