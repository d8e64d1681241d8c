"""Make a RAG system say "I'm not sure" instead of answering wrongly."""

from guardrail.errors import GuardrailError, ModelError, PromptTooLongError, UsageError
from guardrail.guard import Guard, UncalibratedWarning
from guardrail.profile import Profile
from guardrail.stats import AnswerStats, answer_stats
from guardrail.text import normalise
from guardrail.verdict import UncertainAnswerError, Verdict

__all__ = [
    "AnswerStats",
    "Guard",
    "GuardrailError",
    "ModelError",
    "Profile",
    "PromptTooLongError",
    "UncalibratedWarning",
    "UncertainAnswerError",
    "UsageError",
    "Verdict",
    "answer_stats",
    "normalise",
]
