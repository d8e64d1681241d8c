import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapie.risk_control import BinaryClassificationController
from scipy.stats import binomtest

from benchmarks.guarantee import WORLDS, simulate
from guardrail import UsageError
from guardrail_calibration import select_threshold


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(("rows", "levels"), [(100, 10_000), (1000, 10_000), (1000, 10)])
def test_the_bound_is_broken_no_more_often_than_confidence_allows(world, rows, levels):
    assert simulate(world, rows, runs=400, levels=levels).broken <= 0.1


def test_it_certifies_most_of_the_valid_coverage():
    outcome = simulate("risks uniform on [0, 0.5]", rows=1000, runs=400)
    assert outcome.coverage >= 0.6 * outcome.best_coverage


def test_it_certifies_more_than_mapies_procedure():
    random, ours, theirs = np.random.default_rng(0), [], []
    for _ in range(10):
        risks = random.uniform(0, 0.5, 2000)
        correct = random.random(2000) >= risks
        oracle = BinaryClassificationController(lambda x: np.c_[x, 1 - x], "precision", 0.9, confidence_level=0.9)
        oracle.calibrate(risks[:, None], correct.astype(int))
        theirs.append(1 - oracle.best_predict_param)
        ours.append(select_threshold(risks, correct))
    assert np.mean(theirs) <= np.mean(ours) <= 0.2


def test_22_clean_rows_are_the_fewest_that_certify():
    assert select_threshold(np.arange(22), [True] * 22) == 21
    assert select_threshold(np.arange(21), [True] * 21) is None
    assert select_threshold([], []) is None


def test_a_clean_half_certifies_however_bad_the_rest():
    assert 45 <= select_threshold(np.arange(100), np.arange(100) < 50) <= 52


def test_unscored_rows_never_pass():
    assert select_threshold([0.2] * 30 + [None, float("nan")] * 30, [True] * 90) == 0.2


@given(st.integers(0, 2**32), st.integers(1, 400), st.floats(0.05, 0.5))
def test_what_passes_holds_up_under_an_exact_test_in_any_row_order(seed, rows, max_error):
    random = np.random.default_rng(seed)
    risks = random.integers(20, size=rows) / 40
    correct = random.random(rows) >= risks
    threshold = select_threshold(risks, correct, max_error)
    assert threshold == select_threshold(risks[::-1], correct[::-1], max_error)
    if threshold is not None:
        passed = correct[risks <= threshold]
        assert binomtest(int((~passed).sum()), len(passed), max_error, alternative="less").pvalue <= 0.1 + 1e-12


@pytest.mark.parametrize("target", [{"max_error": 15}, {"max_error": 0}, {"confidence": 1}, {"confidence": np.nan}])
def test_a_target_outside_zero_to_one_is_refused(target):
    with pytest.raises(UsageError, match="between 0 and 1"):
        select_threshold([0.1], [True], **target)
