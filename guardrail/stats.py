"""How much repeated answers vary: the quantities of "LLMs as Implicit Imputers"."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from guardrail.errors import UsageError
from guardrail.text.silence import is_silent
from guardrail.text.words import normalise


@dataclass(frozen=True)
class AnswerStats:
    entropy: float
    """In nats."""
    confidence: float
    """The share of the most frequent answer."""
    baseline_entropy: float | None
    resolution_ratio: float | None
    """The share of the baseline's entropy that the context removed."""


def answer_stats(samples: Sequence[str], baseline_samples: Sequence[str] | None = None) -> AnswerStats:
    """Summarise answers sampled with the context and, optionally, without it.

    A reply that is empty or declines agrees with no other. If most of the baseline does so, its two figures are None.
    """
    if isinstance(samples, str) or isinstance(baseline_samples, str) or not samples:
        raise UsageError("answer_stats takes lists of sampled answers, with at least one in `samples`.")
    counts, baseline_counts = _count(samples), _count(baseline_samples or ())
    entropy, confidence = _entropy(counts, len(samples)), max(counts.values(), default=0) / len(samples)
    if not baseline_samples or 2 * baseline_counts.total() < len(baseline_samples):
        return AnswerStats(entropy, confidence, None, None)
    baseline = _entropy(baseline_counts, len(baseline_samples))
    return AnswerStats(entropy, confidence, baseline, max(baseline - entropy, 0) / baseline if baseline else 0.0)


def _count(samples: Sequence[str]) -> Counter[str]:
    answers = {sample: normalise(sample) for sample in set(samples) if not is_silent(sample)}
    return Counter(answers[sample] for sample in samples if sample in answers)


def _entropy(counts: Counter[str], samples: int) -> float:
    silent = [1] * (samples - counts.total())
    return math.fsum(count / samples * math.log(samples / count) for count in [*counts.values(), *silent])
