"""From labelled observations to probes, and to the table of numbers that a stage is fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_low

from guardrail.assessment import measure_with
from guardrail.probe import Probe
from guardrail.regression import Regression
from guardrail.signals import number
from guardrail_calibration.feature_gaps import GapFitter
from guardrail_calibration.observations import Observation
from guardrail_calibration.state_probes import fit_probe
from guardrail_calibration.weights import Table

FEWEST_OF_A_CLASS = 5


def can_fit(observations: Sequence[Observation]) -> bool:
    right = sum(observation.correct for observation in observations)
    return min(right, len(observations) - right) >= FEWEST_OF_A_CLASS and len({o.group for o in observations}) > 1


@dataclass
class Probing:
    """Probes, and their scores for the observations that fitted them, each from a probe that did not see it."""

    probes: dict[str, Probe] = field(default_factory=dict)
    held_out: dict[Observation, dict[str, float]] = field(default_factory=dict)

    def fit_states(self, observations: Sequence[Observation], sources: Sequence[str] | None = None) -> None:
        """On the middle layer alone, which carries over to other data best."""
        every, wrong = [o.evidence.key_tokens.states for o in observations], [not o.correct for o in observations]
        middle = median_low(every[0])
        states = [{middle: own[middle]} for own in every]
        fitted = fit_probe(states, wrong, [o.group for o in observations], self.probes.get("state_probe"), sources)
        self._keep("state_probe", fitted[0], dict(zip(observations, fitted[1], strict=True)))

    def fit_gaps(self, observations: Sequence[Observation], layers: tuple[int, ...]) -> None:
        gaps = GapFitter(observations, layers)
        self._keep("feature_gaps", gaps.probe(), dict(zip(observations, gaps.held_out_scores(), strict=True)))

    def table(self, observations: Sequence[Observation], signals: list[str], sentences: Regression | None) -> Table:
        def numbers(observation: Observation) -> dict[str, float]:
            held_out = self.held_out.get(observation, {})
            rest = [
                name for name in signals if name not in held_out and (name in self.probes or not number(name).is_probed)
            ]
            return measure_with(sentences, rest, observation.evidence, self.probes)[0] | held_out

        return Table.of(list(map(numbers, observations)), [not o.correct for o in observations], signals)

    def _keep(self, name: str, probe: Probe, scores: Mapping[Observation, float]) -> None:
        self.probes[name] = probe
        for observation, score in scores.items():
            self.held_out.setdefault(observation, {})[name] = score
