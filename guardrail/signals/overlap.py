"""Do the answer's words come from the context, where it speaks of the question? Needs no model."""

import numpy as np
from numpy.typing import NDArray

from guardrail.evidence import Evidence
from guardrail.signals import Number, Probes, Signal
from guardrail.text.sources import Sources
from guardrail.text.terms import content_stems

_REACH = 15  # words: a word of the question counts for a third at this distance
_MOST_WORDS = 64  # of a question, the rarest


def _measure(evidence: Evidence, probes: Probes) -> dict[str, float]:
    answer, sources = evidence.statement(evidence.answer), evidence.sources
    key, content = answer.key_words, set(content_stems(evidence.answer))
    numbers = {"in_question": len(content - key) / len(content | key) if content | key else 1.0}
    if answer.is_yes_or_no and not answer.is_prose:
        return numbers  # its words are nowhere, and need not be
    if not evidence.is_translated:
        numbers["in_context"] = round(
            sum(own for stem, own in _shares(key, sources).items() if stem in sources.places), 9
        )
    if not (evidence.samples or evidence.readings) or not sources.is_in_another_language(evidence.exchange.question):
        numbers |= _nearness(key, _shares(set(content_stems(evidence.exchange.question)), sources), sources)
    return numbers


def _nearness(key: set[str], asked: dict[str, float], sources: Sources) -> dict[str, float]:
    found = {stem: share for stem, share in asked.items() if stem in sources.places}
    here, anywhere = (_pull(_places(own, sources), found, sources).max(initial=0) for own in (key, set(found)))
    topics, stated = (_by_sentence(own, sources) for own in (found, _shares(key, sources)))
    source = topics[stated == stated.max()].max()
    return {
        "near_question": float(here),
        "best_place": float(min(here / anywhere, 1)) if anywhere else 0.0,
        "on_topic": float(source),
        "better_sentence": float(source < topics.max()),
    }


def _shares(stems: set[str], sources: Sources) -> dict[str, float]:
    """Each one's share of their rarity, so that the words that any sentence has count for little."""
    rarest = sorted(((sources.rarity(stem), stem) for stem in stems), reverse=True)[:_MOST_WORDS]
    total = sum(rarity for rarity, _ in rarest)
    return {stem: rarity / total for rarity, stem in rarest}


def _places(stems: set[str], sources: Sources) -> NDArray[np.int64]:
    return np.array([place for stem in stems for place in sources.places.get(stem, ())], dtype=np.int64)


def _pull(places: NDArray[np.int64], asked: dict[str, float], sources: Sources) -> NDArray[np.float64]:
    """How much of the question stands around each place."""
    pull = np.zeros(len(places))
    for stem, share in asked.items():
        own = np.array([-np.inf, *sources.places[stem], np.inf])
        after = own.searchsorted(places)
        pull += share * np.exp(-np.minimum(own[after] - places, places - own[after - 1]) / _REACH)
    return pull


def _by_sentence(shares: dict[str, float], sources: Sources) -> NDArray[np.float64]:
    held = np.zeros(len(sources.sentences))
    for stem, share in shares.items():
        held[list(sources.holders.get(stem, ()))] += share
    return held.round(9)


SIGNAL = Signal(
    needs=set(),
    numbers={
        "in_context": Number("low", "{:.0%} of the answer is found in the context"),
        "in_question": Number("high", "{:.0%} of the answer repeats the question"),
        "near_question": Number("low", "the context has little of the question where it has the answer"),
        "best_place": Number("low", "the context speaks of the question elsewhere than where it has the answer"),
        "on_topic": Number("low", "the sentence that the answer is drawn from covers {:.0%} of the question"),
        "better_sentence": Number("high", "another sentence fits the question better than the answer's"),
    },
    measure=_measure,
)
