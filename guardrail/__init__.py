"""Make a RAG system say "I'm not sure" instead of answering wrongly."""

from guardrail.errors import GuardrailError, ModelError, PromptTooLongError, UsageError
from guardrail.guard import Guard, UncalibratedWarning
from guardrail.profile import Profile
from guardrail.sinks import JsonlSink, SpanSink
from guardrail.stats import AnswerStats, answer_stats
from guardrail.text.words import normalise
from guardrail.verdict import Sentence, UncertainAnswerError, Verdict

__all__ = [
    "AnswerStats",
    "Guard",
    "GuardrailError",
    "JsonlSink",
    "ModelError",
    "Profile",
    "PromptTooLongError",
    "Sentence",
    "SpanSink",
    "UncalibratedWarning",
    "UncertainAnswerError",
    "UsageError",
    "Verdict",
    "answer_stats",
    "normalise",
]
