"""How likely does the model find its answer?"""

import math

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal


def _measure(evidence: Evidence, probes: Probes) -> dict[str, float]:
    assert evidence.reading and evidence.reading.logprobs
    total, tokens = sum(evidence.reading.logprobs), len(evidence.reading.logprobs)
    return {"probability": math.exp(total), "token_probability": math.exp(total / tokens)}


SIGNAL = Signal(
    needs={"reading"},
    numbers={
        "probability": Number("low", "the model gives the answer a probability of {:.0%}"),
        "token_probability": Number("low", "the answer's typical token has a probability of {:.0%}"),
    },
    measure=_measure,
)
