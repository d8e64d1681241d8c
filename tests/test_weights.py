"""Fitting weights, on rows in which the truth is known."""

import numpy as np
import pytest
from scipy.special import expit

from guardrail_calibration.weights import Table, adjust_regression, fit_regression

SIGNALS = ["entropy", "agreement"]


def table(rows, weights, seed=0):
    random = np.random.default_rng(seed)
    values = random.normal(size=(rows, 2))
    return Table(SIGNALS, values, (random.random(rows) < expit(values @ weights)).astype(float))


def test_weights_are_recovered_and_more_doubt_never_lowers_the_risk():
    assert fit_regression(table(5000, [1.0, -2.0])).weights == pytest.approx([1, -2], abs=0.15)
    assert fit_regression(table(5000, [-1.0, -2.0])).weights[0] == 0


def test_a_signal_that_hardly_varies_gets_no_huge_weight():
    rows = table(200, [1.0, -2.0])
    assert np.abs(fit_regression(Table(SIGNALS, rows.values * 1e-6, rows.wrong)).weights).max() < 1


def test_a_few_labels_move_a_prior_only_where_they_contradict_it():
    prior, groups = fit_regression(table(5000, [1.0, -2.0])), list(map(str, range(256)))
    alike, unlike = (adjust_regression(table(256, own, 1), groups, prior)[0] for own in ([1.0, -2.0], [2.0, 0.0]))
    assert alike.weights == pytest.approx(prior.weights, abs=0.15)
    assert unlike.weights == pytest.approx([2, 0], abs=0.6)
