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
    return stats_of_answers(_answers(samples), _answers(baseline_samples or ()))


def stats_of_answers(answers: Sequence[str | None], baseline: Sequence[str | None]) -> AnswerStats:
    """The formulas alone. Answers agree where they are equal, and None agrees with nothing."""
    counts = _counts(answers)
    entropy, confidence = _entropy(counts, len(answers)), max(counts, default=0) / len(answers)
    if not baseline or 2 * baseline.count(None) > len(baseline):
        return AnswerStats(entropy, confidence, None, None)
    without = _entropy(_counts(baseline), len(baseline))
    return AnswerStats(entropy, confidence, without, max(without - entropy, 0) / without if without else 0.0)


def _answers(samples: Sequence[str]) -> list[str | None]:
    answers = {sample: None if is_silent(sample) else normalise(sample) for sample in set(samples)}
    return [answers[sample] for sample in samples]


def _counts(answers: Sequence[str | None]) -> list[int]:
    return list(Counter(answer for answer in answers if answer is not None).values())


def _entropy(counts: list[int], total: int) -> float:
    """Each answer that was not counted stands alone."""
    return math.fsum(count / total * math.log(total / count) for count in counts + [1] * (total - sum(counts)))
