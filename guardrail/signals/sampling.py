"""Do answers sampled from the same prompt agree with each other, and with the one that is served?"""

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal
from guardrail.stats import answer_stats, count_answers
from guardrail.text import normalise, word_f1, words


def _measure(evidence: Evidence, probes: Probes) -> dict[str, float]:
    stats, counts, drawn = answer_stats(evidence.samples), count_answers(evidence.samples), len(evidence.samples)
    served = words(evidence.answer)
    return {
        "entropy": stats.entropy,
        "confidence": stats.confidence,
        "agreement": counts[normalise(evidence.answer)] / drawn,
        "similarity": sum(count * word_f1(served, words(sample)) for sample, count in counts.items()) / drawn,
    }


SIGNAL = Signal(
    needs={"samples"},
    numbers={
        "entropy": Number("high", "the samples vary (entropy {:.2f})"),
        "confidence": Number("low", "the most frequent answer has {:.0%} of the samples"),
        "agreement": Number("low", "{:.0%} of the samples agree with the answer"),
        "similarity": Number("low", "the samples share {:.0%} of their words with the answer"),
    },
    measure=_measure,
)
