"""Which scorer a profile gets for each form of answer: the shipped one, as far as the user's rows adjust it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import get_args

from guardrail.errors import UsageError
from guardrail.evidence import Plan
from guardrail.exchange import Form
from guardrail.panel import Panel
from guardrail.probe import Probe
from guardrail.profile import Profile
from guardrail.regression import Regression
from guardrail.rules import choose_signals, require_evidence
from guardrail.shipped import shipped_profile
from guardrail.signals import needs_of
from guardrail.stage import Stage
from guardrail_calibration.feature_gaps import candidate_layers
from guardrail_calibration.fitting import FEWEST_OF_A_CLASS, Probing, can_fit
from guardrail_calibration.observations import Observation
from guardrail_calibration.rounds import in_rounds
from guardrail_calibration.weights import adjust_regression, fit_regression

TEMPERATURE = 0.7
SAMPLES = 10
_WORTH_SAMPLING = 0.99  # samples have to lower the held-out loss to this share


@dataclass
class Scorers:
    stages: dict[Form, list[Stage]] = field(default_factory=dict)
    probes: dict[str, Probe] = field(default_factory=dict)
    fit_groups: set[str] = field(default_factory=set)
    is_fitted: bool = True


class ScorerFitter:
    """`prior` is by default the shipped profile."""

    def __init__(self, panel: Panel, signals: Sequence[str] | None = None, prior: Profile | None = None) -> None:
        self._panel, self._chosen, self._prior = panel, choose_signals(signals, {}), prior or shipped_profile(panel)
        require_evidence(panel, self._chosen)
        self._signals: dict[Form, list[str]] = {form: self._chosen or self._usual(form) for form in get_args(Form)}
        self.plans = {form: self._plan(form) for form in self._signals}

    def fit(self, observations: Sequence[Observation], must_fit: bool) -> Scorers:
        """Signals that the user chose make one scorer for all answers, which owes nothing to a shipped one."""
        if not can_fit(observations):
            if not must_fit and not self._chosen:
                return self.shipped()
            right = sum(observation.correct for observation in observations)
            raise UsageError(
                f"Fitting needs at least {FEWEST_OF_A_CLASS} right and {FEWEST_OF_A_CLASS} wrong answers from several "
                f"groups, and has {right} and {len(observations) - right}. Add rows, or fit on none (fit_rows=0)."
            )
        probing = self._probing(observations)
        if self._chosen:
            regression = fit_regression(probing.table(observations, self._chosen, self._sentences("short")))
            stages: dict[Form, list[Stage]] = {"short": [self._stage("short", regression)]}
        else:
            by_form = {form: [one for one in observations if one.form == form] for form in self._signals}
            stages = {form: self._adjusted(form, own, probing) for form, own in by_form.items()}
        used = {name for own in stages.values() for stage in own for name in stage.behind(stage.signals)}
        return Scorers(stages, {name: probe for name, probe in probing.probes.items() if name in used})

    def shipped(self) -> Scorers:
        return Scorers(self._prior.stages, self._prior.probes, set(self._prior.fitted_with.fit_groups), is_fitted=False)

    def _probing(self, observations: Sequence[Observation]) -> Probing:
        probing = Probing(dict(self._prior.probes))
        read = [one for one in observations if "state_probe" in self._signals[one.form]]
        if can_fit(read):
            probing.fit_states(read)
        if self.plans["short"].contrasts and can_fit(contrasted := [one for one in observations if one.differences]):
            probing.fit_gaps(contrasted, self.plans["short"].layers)
        return probing

    def _adjusted(self, form: Form, observations: list[Observation], probing: Probing) -> list[Stage]:
        if not can_fit(observations):
            return self._prior.stages[form]
        prior, groups = self._prior.stages[form][-1], [observation.group for observation in observations]
        table = probing.table(observations, self._signals[form], prior.sentences).measured()
        regression, loss = adjust_regression(table, groups, prior.over(table.signals))
        free = [name for name in table.signals if "samples" not in needs_of([name])]
        if "reading" in needs_of(free) and free != table.signals:  # without a reading, only samples ask the model
            cheaper, its_loss = adjust_regression(table.columns(free), groups, prior.over(free))
            regression = regression if loss < _WORTH_SAMPLING * its_loss else cheaper
        return in_rounds(self._stage(form, regression), observations, probing)

    def _usual(self, form: Form) -> list[str]:
        """Probes can be fitted wherever the answer is read, whether or not the shipped profile has them."""
        signals = self._prior.stages[form][-1].signals
        probed = ["state_probe"] if self._panel.observer else ["state_probe", "feature_gaps"]
        is_read = form != "paragraph" and "reading" in self._panel.offers
        return list(dict.fromkeys([*signals, *(probed if is_read else [])]))

    def _sentences(self, form: Form) -> Regression | None:
        if "unsupported" not in self._signals[form]:
            return None
        return self._prior.stages["sentence" if self._chosen else form][-1].sentences

    def _stage(self, form: Form, regression: Regression) -> Stage:
        return Stage(**dict(regression), sentences=self._sentences(form), samples=SAMPLES)

    def _plan(self, form: Form) -> Plan:
        sentences = self._sentences(form)
        signals, panel = [*self._signals[form], *(sentences.signals if sentences else [])], self._panel
        needs, has_gaps = needs_of(signals), "feature_gaps" in signals
        layers = candidate_layers(panel.layers) if has_gaps else panel.token_layers if "reading" in needs else ()
        # Six more readings a row are not worth it where a shipped profile has the directions already.
        contrasts = has_gaps and (bool(self._chosen) or "feature_gaps" not in self._prior.probes)
        return Plan(needs, SAMPLES, TEMPERATURE, layers, bool(panel.observer), contrasts)
