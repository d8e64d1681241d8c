"""The fit, on states in which the right direction and layer are known."""

import numpy as np

from guardrail.evidence import Evidence
from guardrail.model import Completion
from guardrail.prompts import built_in_exchange
from guardrail_calibration import auroc
from guardrail_calibration.feature_gaps import GapFitter
from guardrail_calibration.observations import Observation

LAYERS = (3, 4, 5, 6)
AXES = np.eye(16)


def observations(strength):
    random = np.random.default_rng(0)
    for row in range(200):
        correct = bool(random.random() < 0.6)
        states = {layer: random.normal(size=16) for layer in LAYERS}
        states[5] += strength * correct * AXES[0]
        # The differences vary along axis 0. Their mean lies along axis 1, and centring must remove it.
        differences = random.normal(size=(4, 16)) * 0.1 + random.normal() * AXES[0] + 9 * AXES[1]
        evidence = Evidence(built_in_exchange("?", "."), "", readings=[Completion("", states=states)])
        yield Observation(str(row), evidence, correct, {"honesty": differences})


def test_it_finds_the_direction_its_sign_and_the_layer():
    direction = GapFitter(list(observations(strength=3)), LAYERS).probe().directions["honesty"]
    assert direction.layer == 5
    assert direction.array @ -AXES[0] / np.linalg.norm(direction.array) > 0.99
    assert direction.weight > 1


def test_held_out_scores_find_nothing_in_noise():
    rows = list(observations(strength=0))
    assert auroc(GapFitter(rows, LAYERS).held_out_scores(), [row.correct for row in rows]) < 0.58
