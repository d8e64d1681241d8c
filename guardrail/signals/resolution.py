"""How much of the model's uncertainty did the context resolve?"""

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal
from guardrail.stats import answer_stats
from guardrail.text.facts import in_one_wording


def _measure(evidence: Evidence, probes: Probes) -> dict[str, float]:
    stats = answer_stats(
        *(in_one_wording(evidence.statements(drawn)) for drawn in (evidence.samples, evidence.baseline))
    )
    if stats.baseline_entropy is None or stats.resolution_ratio is None:
        return {}
    return {"baseline_entropy": stats.baseline_entropy, "resolution_ratio": stats.resolution_ratio}


SIGNAL = Signal(
    needs={"samples", "baseline"},
    numbers={
        "baseline_entropy": Number("high", "the model does not know this without the context (entropy {:.2f})"),
        "resolution_ratio": Number("low", "the context resolved {:.0%} of the model's uncertainty"),
    },
    measure=_measure,
)
