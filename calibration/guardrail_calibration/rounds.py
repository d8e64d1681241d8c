"""Cheaper stages that go before a fitted one, so that samples are drawn only where the decision is open."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit

from guardrail.regression import Regression
from guardrail.signals import needs_of
from guardrail.stage import MOST_SHIFT, Stage
from guardrail_calibration.fitting import Probing
from guardrail_calibration.observations import Observation
from guardrail_calibration.weights import Table, fit_regression

ROUNDS = (2, 4)  # the samples that have been drawn after each, before the last

# How far later stages may move a risk, in standard deviations of how far they would.
_AFTER_NO_SAMPLES = 2.0
_AFTER_A_ROUND = 0.8
_LEAST_FALL = 2.5  # in log-odds: samples can clear a number that the context lacks, such as a sum
_HOLD = 0.3


def in_rounds(last: Stage, observations: Sequence[Observation], probing: Probing) -> list[Stage]:
    """Each earlier stage learns to foretell the last one's risk, which needs no labels."""
    free = [name for name in last.signals if "samples" not in needs_of([name])]
    if free == last.signals:
        return [last]
    whole = probing.table(observations, last.signals, last.sentences)
    logits = whole.logits(last)

    def before(table: Table, start: Regression, spread: float, samples: int = last.samples) -> Stage:
        regression = fit_regression(replace(table, wrong=expit(logits)), start, _HOLD)
        shift = min(spread * float(np.std(logits - table.logits(regression))), MOST_SHIFT)
        return Stage(**dict(regression), sentences=last.sentences, samples=samples, may_fall=shift, may_rise=shift)

    first = before(whole.columns(free), last.over(free), _AFTER_NO_SAMPLES)
    if "reading" in needs_of(free):  # a local model draws ten samples in the time of two
        return [first, last]
    tables = {
        count: probing.table([one.with_samples(count) for one in observations], last.signals, last.sentences)
        for count in ROUNDS
    }
    # Words that fit the context are no reason to pass an answer that the model has not been asked about.
    first = first.model_copy(update={"may_fall": max(first.may_fall or 0, _LEAST_FALL), "may_rise": None})
    return [first, *(before(table, last, _AFTER_A_ROUND, count) for count, table in tables.items()), last]
