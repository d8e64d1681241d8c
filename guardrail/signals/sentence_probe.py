"""Do the hidden states at a sentence's key words look like those of unsupported ones?"""

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal, Values


def _measure(evidence: Evidence, probes: Probes) -> Values:
    return {"sentence_probe": [probes["sentence_probe"].read(evidence.tokens(one).states) for one in evidence.claims]}


SIGNAL = Signal(
    needs={"reading"},
    numbers={"sentence_probe": Number("high", by_sentence=True, is_probed=True)},
    measure=_measure,
)
