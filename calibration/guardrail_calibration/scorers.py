"""Which scorer a profile gets for each form of answer: one fitted on the user's rows, or the shipped one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

from guardrail.evidence import Plan
from guardrail.exchange import Form
from guardrail.model import Model
from guardrail.probe import Probe
from guardrail.rules import choose_signals, require_evidence
from guardrail.shipped import shipped_profile
from guardrail.signals import needs_of
from guardrail.stage import Stage
from guardrail_calibration.feature_gaps import candidate_layers
from guardrail_calibration.fitting import can_fit, fit_scorer
from guardrail_calibration.observations import Observation

TEXT_SIGNALS = [
    "entropy",
    "confidence",
    "agreement",
    "similarity",
    "agreement_mass",
    "in_context",
    "in_question",
    "on_topic",
]
LOCAL_SIGNALS = [*TEXT_SIGNALS, "probability", "token_probability", "feature_gaps"]
# Not agreement_mass: many wordings of a right answer would lower it.
PARAGRAPH_SIGNALS = ["agreement", "similarity", "invented_numbers", "invented_names"]

TEMPERATURE = 0.7
_SAMPLES = 10
_FEWEST_SHARE = 0.1  # of the rows, for a form to get a scorer of its own


@dataclass
class Scorers:
    stages: dict[Form, list[Stage]] = field(default_factory=dict)
    probes: dict[str, Probe] = field(default_factory=dict)
    fit_groups: set[str] = field(default_factory=set)
    is_fitted: bool = True


class ScorerFitter:
    def __init__(self, model: Model, signals: Sequence[str] | None) -> None:
        self._model, self._chosen = model, choose_signals(signals, {})
        self._signals: dict[Form, list[str]] = {
            "short": self._chosen or (LOCAL_SIGNALS if model.layers else TEXT_SIGNALS),
            "paragraph": self._chosen or PARAGRAPH_SIGNALS,
        }
        require_evidence(model, self._chosen)
        self.plans = {form: self._plan(names) for form, names in self._signals.items()}

    def fit(self, observations: Sequence[Observation], must_fit: bool) -> Scorers:
        """Signals that the user chose make one scorer for all answers."""
        if self._chosen:
            stage, probes = fit_scorer(observations, self._chosen, self.plans["short"])
            return Scorers({"short": [stage]}, probes)
        if not must_fit and not can_fit(observations):
            return self.shipped()
        scorers = Scorers()
        for form, signals in self._signals.items():
            own = [observation for observation in observations if observation.form == form]
            if not can_fit(own) or len(own) < _FEWEST_SHARE * len(observations):
                # One threshold serves both forms, so a rare one needs risks on the other's scale.
                own, signals = list(observations), list(dict.fromkeys(TEXT_SIGNALS + PARAGRAPH_SIGNALS))
            stage, probes = fit_scorer(own, signals, self.plans[form])
            scorers.stages[form] = [stage]
            scorers.probes |= probes
        return scorers

    def shipped(self) -> Scorers:
        shipped = {form: shipped_profile(self._model, form) for form in get_args(Form)}
        groups = {group for profile in shipped.values() for group in profile.fitted_with.fit_groups}
        return Scorers(
            {form: shipped[form].stages[form] for form in shipped}, shipped["short"].probes, groups, is_fitted=False
        )

    def _plan(self, signals: list[str]) -> Plan:
        layers = candidate_layers(self._model.layers) if "feature_gaps" in signals else ()
        return Plan(needs_of(signals), _SAMPLES, TEMPERATURE, layers)
