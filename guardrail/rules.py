"""The rules that a guard judges by: a profile, as the user's options adjust it."""

import math
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import get_args

from guardrail.errors import UsageError
from guardrail.evidence import Need, Plan
from guardrail.exchange import Exchange, Form
from guardrail.model import Role
from guardrail.panel import Panel
from guardrail.profile import Profile, Quirk
from guardrail.shipped import shipped_profile
from guardrail.signals import needs_of, number
from guardrail.stage import Reach, Stage

_GIVERS: dict[Need, str] = {
    "samples": "with a model that draws samples",
    "baseline": "with a model that draws samples",
    "reading": "on a LocalModel, or with an observer",
    "entailment": "with `nli`",
}


class Rules:
    def __init__(
        self,
        panel: Panel,
        profile: Profile | str | PathLike[str] | None,
        signals: Sequence[str] | None = None,
        samples: int | None = None,
        thresholds: Mapping[str, float] | None = None,
        stops_early: bool = True,
    ) -> None:
        self.panel, self.stops_early = panel, stops_early
        self.is_shipped = profile is None
        if profile is None:
            profile = shipped_profile(panel)
        self.profile = profile if isinstance(profile, Profile) else Profile.load(profile)
        self.thresholds = dict(thresholds or {})
        self._samples = samples
        self._chosen = choose_signals(signals, self.thresholds)
        self.stages: dict[Form, list[Stage]] = {form: self._stages(form) for form in get_args(Form)}
        used = (stage.behind(self.signals(stage)) for stages in self.stages.values() for stage in stages)
        self._in_use = list(dict.fromkeys(name for names in used for name in names))
        self._validate()
        probes = [probe for name, probe in self.profile.probes.items() if name in self._in_use]
        self.layers = tuple(sorted({layer for probe in probes for layer in probe.layers}))
        if not set(self.layers) <= set(panel.layers):
            raise UsageError(f"The profile reads layers that {panel.name} lacks. Calibrate one for this model.")

    def signals(self, stage: Stage) -> list[str]:
        return self._chosen or stage.signals

    def plan(self, stage: Stage) -> Plan:
        needs, temperature = needs_of(stage.behind(self.signals(stage))), self.profile.fitted_with.temperature
        return Plan(needs, self._samples or stage.samples, temperature, self.layers, bool(self.panel.observer))

    @property
    def fullest_plans(self) -> dict[Form, Plan]:
        return {form: self.plan(stages[-1]) for form, stages in self.stages.items()}

    def is_settled(self, reach: Reach) -> bool:
        return self.stops_early and not any(
            map(reach.is_open_at, (self.profile.threshold, self.profile.flag_threshold))
        )

    def departure(self, exchange: Exchange, quirks: frozenset[Quirk] | None) -> str | None:
        """How this check differs from the ones that the profile was certified on, if it does."""
        profile, fitted, settings = self.profile, self.profile.fitted_with, self.panel.settings
        stages = [stage for form in profile.stages.values() for stage in form]
        in_one_round = all(len(form) == 1 for form in profile.stages.values())
        same_signals = in_one_round and all(set(stage.signals) == set(self._chosen) for stage in stages)
        same_samples = in_one_round and all(stage.samples == self._samples for stage in stages)
        changed = set() if quirks is None else quirks.symmetric_difference(fitted.quirks)
        weighs_logprobs = "agreement_mass" in self._in_use
        checks = {
            "its threshold was not certified": profile.guarantee and profile.guarantee.threshold == profile.threshold,
            "thresholds were set by hand": not self.thresholds,
            "other signals were chosen": not self._chosen or same_signals,
            "the number of samples differs": not self._samples or same_samples,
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

    def _stages(self, form: Form) -> list[Stage]:
        """What the user chose is measured in one round, by a stage that can weigh it: if possible, the form's own."""
        own = self.profile.stages.get(form, self.profile.stages["short"])
        if not self._chosen:
            return own[-1:] if self._samples or self.thresholds else own
        lasts = [stages[-1] for stages in (own, *self.profile.stages.values())]
        return [max(lasts, key=lambda stage: len(set(self._chosen) & set(stage.signals)))]

    def _validate(self) -> None:
        for role in () if self.is_shipped else get_args(Role):
            fitted, given = getattr(self.profile.fitted_with, role), self.panel.members.get(role)
            # With no samples, a profile reads the answers of any model. With no entailments, it ignores an NLI model.
            if fitted != (name := given and given.name) and (fitted or role == "observer"):
                subject = "is for" if role == "model" else f"is for the `{role}`"
                raise UsageError(f"This profile {subject} {fitted}, not {name}. Make one with `guardrail calibrate`.")
        if self._samples is not None and not (isinstance(self._samples, int) and 2 <= self._samples <= 1000):
            raise UsageError(f"`samples` must be a whole number from 2 to 1000, not {self._samples!r}.")
        require_evidence(self.panel, self._in_use)
        if lacking := [name for name in self._in_use if number(name).is_probed and name not in self.profile.probes]:
            raise UsageError(
                f"{lacking[0]} needs directions fitted on {self.panel.name}. Fit them with `guardrail calibrate`."
            )
        if self._chosen and not self.thresholds and not set(self._chosen) & set(self.profile.signals):
            raise UsageError(
                f"The profile has no weight for {', '.join(self._chosen)}. Set `thresholds`, or calibrate with them."
            )


def require_evidence(panel: Panel, signals: Sequence[str]) -> None:
    for need in sorted(needs_of(signals) - panel.offers):
        names = ", ".join(name for name in signals if need in needs_of([name]))
        raise UsageError(f"{names} can only be measured {_GIVERS[need]}, and this guard has {panel.name}.")
    if panel.observer and "feature_gaps" in signals:
        raise UsageError("feature_gaps is about a model's own answers. With an observer, use state_probe.")


def choose_signals(signals: Sequence[str] | None, thresholds: Mapping[str, float]) -> list[str]:
    if signals is not None and (isinstance(signals, str) or not signals):
        raise UsageError('`signals` must be a list of names, such as ["entropy"].')
    for name, limit in thresholds.items():
        if not isinstance(limit, int | float) or math.isnan(limit):
            raise UsageError(f"The threshold for {name} must be a number, not {limit!r}.")
    chosen = [*(signals or ()), *(name for name in thresholds if name != "risk")]
    if partial := [name for name in chosen if number(name).by_sentence]:
        raise UsageError(f"{partial[0]} is measured for each sentence. For the whole answer, choose unsupported.")
    if "samples" in needs_of(chosen):
        chosen.append("agreement")  # samples say nothing of the served answer until they are compared with it
    return list(dict.fromkeys(chosen))
