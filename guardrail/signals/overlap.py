"""Do the answer's words come from the context, where it speaks of the question? Needs no model."""

from collections import Counter

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal
from guardrail.text.words import sentences, vocabulary, words


def _measure(evidence: Evidence, probes: Probes) -> dict[str, float]:
    answer, question = _weigh(evidence.answer), _weigh(evidence.exchange.question)
    passages = [vocabulary(sentence) for context in evidence.exchange.contexts for sentence in sentences(context)]
    source = max(passages, key=lambda passage: (_share(answer, passage), _share(question, passage)))
    return {
        "in_context": _share(answer, set().union(*passages)),
        "in_question": _share(answer, set(question)),
        "on_topic": _share(question, source),
    }


def _weigh(text: str) -> dict[str, float]:
    """Each word's share of the characters, so that the short words that any text has count for little."""
    characters = {word: len(word) * count for word, count in Counter(words(text)).items()}
    total = sum(characters.values())
    return {word: count / total for word, count in characters.items()}


def _share(weights: dict[str, float], vocabulary: set[str]) -> float:
    return round(sum(weights[word] for word in vocabulary.intersection(weights)), 9)  # the same in any order


SIGNAL = Signal(
    needs=set(),
    numbers={
        "in_context": Number("low", "{:.0%} of the answer is found in the context"),
        "in_question": Number("high", "{:.0%} of the answer repeats the question"),
        "on_topic": Number("low", "the sentence that the answer is drawn from covers {:.0%} of the question"),
    },
    measure=_measure,
)
