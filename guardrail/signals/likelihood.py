"""How likely does the model find the answer?"""

import math

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal

_CERTAIN = 1e-3  # in nats: less surprise than this tells nothing more


def _measure(evidence: Evidence, probes: Probes) -> dict[str, float]:
    logprobs, key = evidence.reading.logprobs, evidence.key_tokens.logprobs
    assert logprobs
    adds_something = bool(evidence.statement(evidence.answer).key_words)
    return {
        "probability": math.exp(sum(logprobs)),
        "token_probability": math.exp(sum(logprobs) / len(logprobs)),
        "surprise": math.log(_CERTAIN - sum(logprobs)),
        "key_probability": math.exp(key.sum()) * adds_something,
        "key_token_probability": math.exp(key.mean()) * adds_something,
        "key_surprise": math.log(_CERTAIN - key.sum()),
    }


SIGNAL = Signal(
    needs={"reading"},
    numbers={
        "probability": Number("low", "the model gives the answer a probability of {:.0%}"),
        "token_probability": Number("low", "the answer's typical token has a probability of {:.0%}"),
        "surprise": Number("high", "the model finds the answer unlikely"),
        "key_probability": Number("low", "what the answer adds to the question has a probability of {:.0%}"),
        "key_token_probability": Number("low", "the typical token that it adds has a probability of {:.0%}"),
        "key_surprise": Number("high", "the model finds what the answer adds to the question unlikely"),
    },
    measure=_measure,
)
