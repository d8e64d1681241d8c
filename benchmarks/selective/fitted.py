"""The methods that learn from labels. Each is fitted on some cases, and gives named scores for others."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product

import numpy as np
from sklearn.linear_model import LogisticRegressionCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.saplma import Saplma, Views, upper_layers
from benchmarks.selective.cases import Case
from guardrail.model import Vector
from guardrail.probe import Probe
from guardrail_calibration.feature_gaps import GapFitter, differences_by_feature
from guardrail_calibration.metrics import Floats, Labels

Scorer = Callable[[Sequence[Case]], dict[str, Floats]]
Method = Callable[[Sequence[Case], tuple[int, ...]], Scorer]
"""Takes the cases to fit on, and the layers that their contrasts were read at."""

INNER_FOLDS = 3


def feature_gaps(cases: Sequence[Case], layers: tuple[int, ...]) -> Scorer:
    """The three features together, and each alone."""
    probe = GapFitter([case.observation for case in cases], layers).probe()

    def score(tested: Sequence[Case]) -> dict[str, Floats]:
        gaps = [probe.project(_states(case)) for case in tested]
        alone = {feature: np.array([one[feature] for one in gaps]) for feature in probe.directions}
        return {"feature_gaps": np.array([probe.logit(one) for one in gaps]), **alone}

    return score


def other_directions(cases: Sequence[Case], layers: tuple[int, ...]) -> Scorer:
    """Feature gaps with its principal components swapped for other directions, and all else the same."""
    observations, wrong = [case.observation for case in cases], _wrong(cases)
    states = np.array([[_states(case)[layer] for layer in layers] for case in cases])
    differences = differences_by_feature(observations)
    chance = np.random.default_rng([int(case.row.group, 16) for case in cases])  # another draw for each fold
    choices = {
        "random_directions": {feature: chance.normal(size=states.shape[1:]) for feature in differences},
        "mean_contrast": {feature: own.mean(axis=1) for feature, own in differences.items()},
        "mean_difference": {"wrong": states[wrong].mean(axis=0) - states[~wrong].mean(axis=0)},
    }
    probes = {name: GapFitter(observations, layers, axes).probe() for name, axes in choices.items()}
    return lambda tested: {name: _logits(probe, tested) for name, probe in probes.items()}


def saplma(cases: Sequence[Case], layers: tuple[int, ...]) -> Scorer:
    """A small network on one state: the last token's or the mean, at one of five upper layers, whichever fits best."""

    def views(some: Sequence[Case]) -> list[Views]:
        poolings = {"last": slice(-1, None), "mean": slice(None)}
        choices = list(product(upper_layers(layers[-1]), poolings))
        return [{(at, how): case.trace.states[poolings[how], at].mean(axis=0) for at, how in choices} for case in some]

    network = Saplma(views(cases), list(_wrong(cases)))
    return lambda tested: {"saplma": network.score(views(tested))}


def lookback_lens(cases: Sequence[Case], layers: tuple[int, ...]) -> Scorer:
    """A regression on how far each head attends to the prompt, and not to the answer so far."""
    regression = LogisticRegressionCV(
        Cs=[1e-3, 1e-2, 1e-1, 1], l1_ratios=[0], cv=INNER_FOLDS, scoring="neg_log_loss", use_legacy_attributes=False
    )
    lens = make_pipeline(StandardScaler(), regression).fit([_lookback_ratios(case) for case in cases], _wrong(cases))
    return lambda tested: {"lookback_lens": lens.decision_function([_lookback_ratios(case) for case in tested])}


def _lookback_ratios(case: Case) -> Floats:
    attention = case.trace.attention[1:]  # the first position has no answer to look at
    on_prompt = attention[..., :3].sum(axis=-1) / case.trace.part_lengths.sum()
    on_answer = attention[..., 3] / np.arange(1, len(attention) + 1)[:, None, None]
    return np.ravel((on_prompt / (on_prompt + on_answer)).mean(axis=0))


def _logits(probe: Probe, cases: Sequence[Case]) -> Floats:
    return np.array([probe.read(_states(case)) for case in cases])


def _states(case: Case) -> Mapping[int, Vector]:
    return case.observation.evidence.reading.states


def _wrong(cases: Sequence[Case]) -> Labels:
    return np.array([not case.observation.correct for case in cases])
