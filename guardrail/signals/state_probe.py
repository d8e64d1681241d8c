"""Do the hidden states at the answer's key words look like those of wrong answers?"""

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal


def _measure(evidence: Evidence, probes: Probes) -> dict[str, float]:
    return {"state_probe": probes["state_probe"].read(evidence.key_tokens.states)}


SIGNAL = Signal(
    needs={"reading"},
    numbers={"state_probe": Number("high", "its hidden states resemble those of wrong answers", is_probed=True)},
    measure=_measure,
)
