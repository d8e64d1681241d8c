"""Entropy, confidence and the resolution ratio, as the sampling paper counts answers."""

from collections.abc import Sequence

from guardrail.stats import AnswerStats, stats_of_answers
from guardrail.text.words import normalise


def papers_stats(samples: Sequence[str], baseline: Sequence[str]) -> AnswerStats:
    """The guard lets no "I don't know" agree with another. The paper has no such rule."""
    return stats_of_answers(list(map(normalise, samples)), list(map(normalise, baseline)))
