"""Does each sentence follow from the context, by meaning?"""

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal, Values


def _measure(evidence: Evidence, probes: Probes) -> Values:
    if evidence.is_translated:
        return {}
    entailed, contradicted = zip(*(one.logprobs or () for one in evidence.entailments), strict=True)
    return {"entailment": entailed, "contradiction": contradicted}


SIGNAL = Signal(
    needs={"entailment"},
    numbers={
        "entailment": Number("low", by_sentence=True),
        "contradiction": Number("high", by_sentence=True),
    },
    measure=_measure,
)
