"""Finding a copy of a sentence in which a number, a unit, a direction or a "not" has changed."""

from collections.abc import Iterable
from functools import lru_cache

import regex

from guardrail.text.facts import NEGATION
from guardrail.text.terms import content_stems
from guardrail.text.units import unit
from guardrail.text.words import words

Slot = tuple[str, str]
"""A kind of word, and which one of that kind it is."""

_FEWEST = 3  # content words
_OPPOSITES = (
    "rose rise risen increase grew gain higher / fell fall fallen decrease decline drop reduce lower",
    "earlier / later",
    "maximum / minimum",
    "include / exclude",
    "longer / shorter",
    "better improve / worse worsen",
    "enable / disable",
    "required mandatory / optional",
    "profit / loss",
)
_SIDES = {stem: (pair, side) for pair in _OPPOSITES for side in pair.split("/") for stem in content_stems(side)}
_SIDES |= {word: ("order", word) for word in ("before", "after")}
_PLAIN_NUMBER = regex.compile(r"-?\d+(\.\d+)?")


def is_altered(claim: str, sources: Iterable[str]) -> bool:
    """Whether some sources have a claim's content words in the same order, and none says the same by them."""
    ours, verdicts = _slots(claim), set()
    for source in sources:
        part, whole = sorted([ours, _slots(source)], key=len)
        kinds = [kind for kind, _ in part]
        for start in range(len(whole) - len(part) + 1) if len(part) >= _FEWEST else ():
            if [kind for kind, _ in whole[start : start + len(part)]] == kinds:
                verdicts.add(whole[start : start + len(part)] == part)
    return verdicts == {False}


def plain_stems(claim: str) -> set[str]:
    """Those that an altered copy shares with its source."""
    return {kind for kind, value in _slots(claim) if value in ("", "not ")}


def _slots(sentence: str) -> list[Slot]:
    slots, denial = [], ""
    for word in words(sentence):
        if NEGATION.fullmatch(word):
            denial = "not "
        elif slot := _slot(word):
            slots.append((slot[0], denial + slot[1]))
            denial = ""
    return slots


@lru_cache(50_000)
def _slot(word: str) -> Slot | None:
    stem = next(iter(content_stems(word)), None)
    if stem and _PLAIN_NUMBER.fullmatch(stem):
        return "#", str(float(stem))
    return _SIDES.get(stem or word) or unit(word) or (stem and (stem, "")) or None
