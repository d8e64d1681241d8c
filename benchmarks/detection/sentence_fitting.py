"""Fitting the regression that gives each sentence its risk, on answers whose wrong spans are marked."""

from dataclasses import dataclass
from itertools import groupby

from scipy.special import expit

from benchmarks.detection.corpus import Seen
from benchmarks.detection.rows import Marks
from guardrail.assessment import unsupported
from guardrail.probe import Probe
from guardrail.regression import Regression
from guardrail.signals import measure_sentences
from guardrail_calibration.observations import Observation
from guardrail_calibration.state_probes import fit_probe
from guardrail_calibration.weights import Table, fit_regression


@dataclass(frozen=True)
class SentenceFit:
    regression: Regression
    probes: dict[str, Probe]
    held_out: dict[Observation, dict[str, float]]
    """Where there is a probe, `unsupported` for each answer by one that did not see it."""


def marked(observation: Observation, marks: Marks) -> list[bool]:
    spans = marks[str(observation.evidence.exchange.id)]
    return [
        any(start < claim.end and claim.start < end for start, end in spans) for claim in observation.evidence.claims
    ]


def fit_sentences(answers: Seen, marks: Marks, signals: list[str]) -> SentenceFit:
    """All sources share one intercept. So answers that are freely reworded teach that new words are often harmless."""
    plain = [name for name in signals if name != "sentence_probe"]
    columns = [measure_sentences(plain, seen.evidence, {}) for seen in answers]
    numbers = [dict(zip(own, row, strict=True)) for own in columns for row in zip(*own.values(), strict=True)]
    owners = [seen for seen in answers for _ in seen.evidence.claims]
    wrong, probes = [is_wrong for seen in answers for is_wrong in marked(seen, marks)], {}
    if plain != signals:
        states = [seen.evidence.tokens(claim).states for seen in answers for claim in seen.evidence.claims]
        probes["sentence_probe"], scores = fit_probe(states, wrong, [seen.group for seen in owners])
        numbers = [own | {"sentence_probe": score} for own, score in zip(numbers, scores, strict=True)]
    table = Table.of(numbers, wrong, signals)
    regression = fit_regression(table)
    by_answer = groupby(zip(owners, expit(table.logits(regression)), strict=True), lambda line: line[0])
    held_out = {seen: {"unsupported": unsupported([risk for _, risk in own])} for seen, own in by_answer if probes}
    return SentenceFit(regression, probes, held_out)
