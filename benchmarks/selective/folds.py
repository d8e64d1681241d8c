"""Which cases fit a method, and which test it. The two never share a group."""

from collections.abc import Mapping, Sequence

import pandas as pd
from sklearn.model_selection import GroupKFold

from benchmarks.data import labelled
from benchmarks.selective.cases import Case
from benchmarks.selective.fitted import (
    INNER_FOLDS,
    Method,
    Scorer,
    feature_gaps,
    lookback_lens,
    other_directions,
    saplma,
)
from benchmarks.selective.methods import FEWER_LABELS, LABELS

METHODS = (feature_gaps, saplma, lookback_lens)

_FOLDS = 5


class Fitting:
    def __init__(self, layers: tuple[int, ...]) -> None:
        self._layers = layers
        self._for_transfer: dict[tuple[int, ...], list[Scorer]] = {}

    def across_folds(self, cases: Sequence[Case]) -> pd.DataFrame:
        """Each case's scores from the other folds. A column `method/64` had only so many labels."""
        groups = [case.row.group for case in cases]
        if len(set(groups)) < _FOLDS:
            return pd.DataFrame()
        folds = []
        for others, own in GroupKFold(_FOLDS).split(cases, groups=groups):
            fitting, tested = [cases[at] for at in others], [cases[at] for at in own]
            scores = [_scores(self._fit((*METHODS, other_directions), fitting), tested)]
            scores += [_scores(self._fit(METHODS, fitting, size), tested, f"/{size}") for size in FEWER_LABELS]
            folds.append(pd.concat(scores, axis=1).assign(labels=min(LABELS, len(fitting))).set_index(own))
        return pd.concat(folds, join="inner").sort_index()  # a column that some fold could not fit is left out

    def from_elsewhere(self, cases: Sequence[Case], sources: Mapping[str, Sequence[Case]]) -> pd.DataFrame:
        """A column `method@name` was fitted on that other data set."""
        groups = {case.row.group for case in cases}
        scores = [pd.DataFrame()]
        for name, source in sources.items() if cases else ():
            apart = [case for case in source if case.row.group not in groups]
            if (key := tuple(map(id, apart))) not in self._for_transfer:
                self._for_transfer[key] = self._fit(METHODS, apart)
            scores.append(_scores(self._for_transfer[key], cases, f"@{name}"))
        return pd.concat(scores, axis=1)

    def _fit(self, methods: Sequence[Method], pool: Sequence[Case], labels: int = LABELS) -> list[Scorer]:
        """No scorers, where too few answers are right or too few are wrong."""
        fitting = labelled(pool, labels)
        right = sum(case.observation.correct for case in fitting)
        is_enough = min(right, len(fitting) - right) >= INNER_FOLDS
        return [method(fitting, self._layers) for method in methods if is_enough]


def _scores(scorers: Sequence[Scorer], tested: Sequence[Case], suffix: str = "") -> pd.DataFrame:
    columns = {name + suffix: values for scorer in scorers for name, values in scorer(tested).items()}
    return pd.DataFrame(columns, index=range(len(tested)))
