"""Do sampled answers agree with each other, and with the one that is served?"""

import math

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal
from guardrail.stats import answer_stats
from guardrail.text.facts import in_one_wording
from guardrail.text.terms import LONGEST_PHRASE


def _measure(evidence: Evidence, probes: Probes) -> dict[str, float]:
    served, samples = evidence.statement(evidence.answer), evidence.statements(evidence.samples)
    stats = answer_stats(in_one_wording(samples))
    distinct = {sample for sample in samples if sample.text}
    agreeing = {sample.text for sample in distinct if sample.agrees_with(served)}
    similarity = {sample: sample.similarity(served) for sample in distinct}
    stated = {sample: sample.share_stated_by(served) for sample in distinct}
    agreement = sum(sample.text in agreeing for sample in samples) / len(samples)
    numbers = {
        "entropy": stats.entropy,
        "confidence": stats.confidence,
        "agreement": agreement,
        "dissent": max(stats.confidence - agreement, 0.0) * (stats.confidence > 1 / len(samples)),
        "similarity": sum(similarity.get(sample, 0.0) for sample in samples) / len(samples),
        "key_agreement": sum(stated.get(sample, 0.0) for sample in samples) / len(samples),
    }
    numbers["unconfirmed"] = float(not (agreement or numbers["similarity"] or numbers["key_agreement"]))
    if len(evidence.claims) > 1 and 2 * sum(0 < len(one.words) <= LONGEST_PHRASE for one in samples) <= len(samples):
        numbers |= {"dissent": 0.0, "unconfirmed": 0.0}  # an open question has no one answer to differ from
    if likelihoods := {s.text: math.exp(min(sum(s.logprobs), 0)) for s in evidence.samples if s.logprobs}:
        numbers["agreement_mass"] = min(math.fsum(likelihoods.get(text, 0.0) for text in agreeing), 1.0)
    return numbers


SIGNAL = Signal(
    needs={"samples"},
    numbers={
        "entropy": Number("high", "the samples vary (entropy {:.2f})"),
        "confidence": Number("low", "the most frequent answer has {:.0%} of the samples"),
        "agreement": Number("low", "{:.0%} of the samples agree with the answer"),
        "dissent": Number("high", "the samples prefer another answer", floor=1.0),
        "unconfirmed": Number("high", "the samples have nothing in common with the answer", floor=0.6),
        "similarity": Number("low", "the samples have {:.0%} in common with the answer"),
        "key_agreement": Number("low", "the answer states {:.0%} of what the samples add to the question"),
        "agreement_mass": Number("low", "the samples that agree with the answer have a probability of {:.0%}"),
    },
    measure=_measure,
)
