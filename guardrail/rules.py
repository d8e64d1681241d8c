"""The rules that a guard judges by: a profile, as the user's options adjust it."""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import NamedTuple, get_args

from guardrail.errors import UsageError
from guardrail.evidence import Plan
from guardrail.exchange import Exchange, Form
from guardrail.model import Model
from guardrail.profile import Profile, Quirk
from guardrail.shipped import shipped_profile
from guardrail.signals import needs_of
from guardrail.stage import Stage


class Scorer(NamedTuple):
    """What judges one form of answer."""

    stages: list[Stage]
    threshold: float
    flag_threshold: float | None


class Rules:
    def __init__(
        self,
        model: Model,
        profile: Profile | str | PathLike[str] | None,
        signals: Sequence[str] | None = None,
        samples: int | None = None,
        thresholds: Mapping[str, float] | None = None,
    ) -> None:
        self.model = model
        self.is_shipped = profile is None
        if profile is None:
            profile = shipped_profile(model)
        self.profile = profile if isinstance(profile, Profile) else Profile.load(profile)
        self.thresholds = dict(thresholds or {})
        self._samples = samples
        self._chosen = choose_signals(signals, self.thresholds)
        self._validate()
        self.scorers: dict[Form, Scorer] = {form: self._scorer(form) for form in get_args(Form)}
        probes = [probe for name, probe in self.profile.probes.items() if name in self._in_use]
        self.layers = tuple(sorted({layer for probe in probes for layer in probe.layers}))
        if not set(self.layers) <= set(model.layers):
            raise UsageError(f"The profile reads layers that {model.name} lacks. Calibrate one for this model.")

    def signals(self, stage: Stage) -> list[str]:
        return self._chosen or stage.signals

    def plan(self, stage: Stage) -> Plan:
        samples = self._samples or stage.samples
        return Plan(needs_of(self.signals(stage)), samples, self.profile.fitted_with.temperature, self.layers)

    def departure(self, exchange: Exchange, quirks: frozenset[Quirk] | None) -> str | None:
        """How this check differs from the ones that the profile was certified on, if it does."""
        profile, fitted, settings = self.profile, self.profile.fitted_with, self.model.settings
        stages = [stage for form in profile.stages.values() for stage in form]
        same_signals = not self._chosen or all(set(stage.signals) == set(self._chosen) for stage in stages)
        changed = set() if quirks is None else quirks.symmetric_difference(fitted.quirks)
        weighs_logprobs = "agreement_mass" in self._in_use
        checks = {
            "its threshold was not certified": profile.guarantee and profile.guarantee.threshold == profile.threshold,
            "thresholds were set by hand": not self.thresholds,
            "other signals were chosen": same_signals,
            "the number of samples differs": all(self._samples in (None, stage.samples) for stage in stages),
            f"the model's settings are {settings}, not {fitted.model_settings}": settings == fitted.model_settings,
            "the prompt template differs": exchange.template == fitted.template,
            f"the answer was written by {exchange.writer}": exchange.writer in (None, fitted.writer or fitted.model),
            "the answer was written at another temperature": exchange.temperature == fitted.answer_temperature,
            "the answer was written with other settings": fitted.answer_settings in (None, exchange.settings),
            "the provider samples at another temperature": "own temperature" not in changed,
            "the provider's log-probabilities have come or gone": not (weighs_logprobs and changed),
            "it was certified on given answers": not fitted.given_answers or exchange.answer is not None,
        }
        return next((difference for difference, holds in checks.items() if not holds), None)

    def _scorer(self, form: Form) -> Scorer:
        profile = shipped_profile(self.model, form) if self.is_shipped else self.profile
        stages = profile.stages.get(form, [])
        if not stages or not set(self._chosen) & set(self.profile.signals) <= set(stages[-1].signals):
            profile, stages = self.profile, self.profile.stages["short"]
        return Scorer(stages[-1:] if self._chosen else stages, profile.threshold, profile.flag_threshold)

    @property
    def _in_use(self) -> list[str]:
        return self._chosen or self.profile.signals

    def _validate(self) -> None:
        name, fitted = self.model.name, self.profile.fitted_with.model
        if not self.is_shipped and fitted != name:
            raise UsageError(f"This profile is for {fitted}, not {name}. Make one with `guardrail calibrate`.")
        if self._samples is not None and not (isinstance(self._samples, int) and 2 <= self._samples <= 1000):
            raise UsageError(f"`samples` must be a whole number from 2 to 1000, not {self._samples!r}.")
        require_evidence(self.model, self._in_use)
        if "feature_gaps" in self._in_use and "feature_gaps" not in self.profile.probes:
            raise UsageError(f"feature_gaps needs directions fitted on {name}. Fit them with `guardrail calibrate`.")
        if self._chosen and not self.thresholds and not set(self._chosen) & set(self.profile.signals):
            raise UsageError(
                f"The profile has no weight for {', '.join(self._chosen)}. Set `thresholds`, or calibrate with them."
            )


def require_evidence(model: Model, signals: Sequence[str]) -> None:
    if not model.layers and (local := [name for name in signals if "reading" in needs_of([name])]):
        raise UsageError(f"{', '.join(local)} can only be measured on a LocalModel, and {model.name} is not one.")


def choose_signals(signals: Sequence[str] | None, thresholds: Mapping[str, float]) -> list[str]:
    if signals is not None and (isinstance(signals, str) or not signals):
        raise UsageError('`signals` must be a list of names, such as ["entropy"].')
    for name, limit in thresholds.items():
        if not isinstance(limit, int | float) or math.isnan(limit):
            raise UsageError(f"The threshold for {name} must be a number, not {limit!r}.")
    chosen = [*(signals or ()), *(name for name in thresholds if name != "risk")]
    if "samples" in needs_of(chosen):
        chosen.append("agreement")  # samples say nothing of the served answer until they are compared with it
    return list(dict.fromkeys(chosen))
