"""Fitting the scorer: from labelled observations to a stage and its probes."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from guardrail.errors import UsageError
from guardrail.evidence import Plan
from guardrail.probe import Probe
from guardrail.signals import measure, number
from guardrail.stage import Stage
from guardrail_calibration.feature_gaps import GapFitter
from guardrail_calibration.metrics import Floats, Labels
from guardrail_calibration.observations import Observation

_FEWEST_OF_A_CLASS = 5
_PENALTY = 3.0  # the signals say much the same, and a few hundred labels cannot tell them apart


def can_fit(observations: Sequence[Observation]) -> bool:
    right = sum(observation.correct for observation in observations)
    return min(right, len(observations) - right) >= _FEWEST_OF_A_CLASS and len({o.group for o in observations}) > 1


def fit_scorer(observations: Sequence[Observation], signals: list[str], plan: Plan) -> tuple[Stage, dict[str, Probe]]:
    wrong = np.array([not observation.correct for observation in observations], dtype=bool)
    if not can_fit(observations):
        raise UsageError(
            f"Fitting needs at least {_FEWEST_OF_A_CLASS} right and {_FEWEST_OF_A_CLASS} wrong answers from several "
            f"groups, and has {(~wrong).sum()} and {wrong.sum()}. Add rows, or fit on none (fit_rows=0)."
        )
    gaps = GapFitter(observations, plan.layers) if "feature_gaps" in signals else None
    probes = {"feature_gaps": gaps.probe()} if gaps else {}
    numbers = [measure(signals, observation.evidence, probes) for observation in observations]
    table = np.array([[row.get(name, np.nan) for name in signals] for row in numbers])
    if gaps:
        table[:, signals.index("feature_gaps")] = gaps.held_out_scores()
    return fit_stage(table, wrong, signals, plan.samples), probes


def fit_stage(table: Floats, wrong: Labels, signals: list[str], samples: int) -> Stage:
    """Each weight is held to its signal's direction, so that more doubt can never lower the risk."""
    means = np.ma.masked_invalid(table).mean(axis=0).filled(0.0)
    centred = np.nan_to_num(table - means)
    directions = np.array([1 if number(name).risky_when == "high" else -1 for name in signals])
    scales = directions / np.where(centred.std(axis=0) > 1e-9, centred.std(axis=0), np.inf)
    intercept, weights = _nonnegative_logistic(centred * scales, wrong)
    return Stage(
        signals=signals,
        weights=(weights * scales).tolist(),
        means=means.tolist(),
        covariance=(centred.T @ centred / len(table)).tolist(),
        intercept=intercept,
        samples=samples,
    )


def _nonnegative_logistic(features: Floats, wrong: Labels) -> tuple[float, Floats]:
    def loss(parameters: Floats) -> tuple[float, Floats]:
        weights = parameters[1:]
        logits = parameters[0] + features @ weights
        residuals = expit(logits) - wrong
        value = -log_expit(np.where(wrong, logits, -logits)).sum() + _PENALTY * weights @ weights / 2
        return value, np.r_[residuals.sum(), residuals @ features + _PENALTY * weights]

    bounds = [(None, None)] + [(0, None)] * features.shape[1]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return float(fitted[0]), fitted[1:]
