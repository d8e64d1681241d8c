"""The contexts, indexed: where each word stands, and which sentences hold it."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property

from guardrail.text.language import language
from guardrail.text.terms import stems
from guardrail.text.words import is_unspaced, sentences, wrapped

_LONGEST_SENTENCE = 600  # characters: a table or a transcript may have no full stop
_MOST_SUPPORTING = 3


class Sources:
    def __init__(self, contexts: Sequence[str]) -> None:
        self._contexts = contexts
        whole = (sentence for context in contexts for sentence in sentences(context))
        self.sentences = [part for sentence in whole for part in wrapped(sentence, _LONGEST_SENTENCE)]
        self.stems = [stems(sentence) for sentence in self.sentences]
        self.places: dict[str, list[int]] = defaultdict(list)
        """For each stem, how many words come before each use of it."""
        self.holders: dict[str, set[int]] = defaultdict(set)
        """For each stem, the sentences that have it."""
        placed = ((at, stem) for at, sentence in enumerate(self.stems) for stem in sentence)
        for place, (at, stem) in enumerate(placed):
            for key in (stem, *stem) if is_unspaced(stem) else (stem,):  # there, one character can be a word
                self.places[key].append(place)
                self.holders[key].add(at)
        self.places, self.holders = dict(self.places), dict(self.holders)

    def rarity(self, stem: str) -> float:
        return math.log1p((len(self.sentences) + 1) / (len(self.holders.get(stem, [0])) + 0.5))

    def supporting(self, wanted: set[str]) -> list[int]:
        """The few sentences that between them have most of these stems, the best first."""
        chosen: list[int] = []
        while len(chosen) < _MOST_SUPPORTING and (best := self.closest(wanted)):
            chosen.append(best[0])
            wanted = wanted.difference(self.stems[best[0]])
        return chosen

    def closest(self, wanted: set[str]) -> list[int]:
        """All the sentences that have as many of these stems as any has."""
        counts = Counter(at for stem in wanted for at in self.holders.get(stem, ()))
        most = max(counts.values(), default=0)
        return sorted(at for at, count in counts.items() if count == most)

    def is_in_another_language(self, *texts: str) -> bool:
        """Than the first of `texts` whose language can be told."""
        own = next(filter(None, map(language, texts)), None)
        return own is not None and all(language(context) not in (own, None) for context in self._contexts)

    @cached_property
    def triples(self) -> set[tuple[str, str, str]]:
        running = [stem for sentence in self.stems for stem in sentence]
        return set(zip(running, running[1:], running[2:], strict=False))
