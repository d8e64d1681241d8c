"""How far are the answer's hidden states from an ideal model's? From "Uncertainty as Feature Gaps"."""

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal


def _measure(evidence: Evidence, probes: Probes) -> dict[str, float]:
    probe = probes["feature_gaps"]
    gaps = probe.project(evidence.reading.states)
    return {"feature_gaps": probe.logit(gaps), **{f"{feature}_gap": gap for feature, gap in gaps.items()}}


SIGNAL = Signal(
    needs={"reading"},
    numbers={
        "feature_gaps": Number("high", "the model's hidden states resemble those of its wrong answers", is_probed=True)
    },
    measure=_measure,
)
