"""Comparing answers by what they state, and not by how."""

from collections.abc import Sequence
from functools import cached_property

import regex

from guardrail.text import units
from guardrail.text.figures import Figure, figures, unmatched
from guardrail.text.terms import content_stems, is_prose, known_terms, names, stems, terms
from guardrail.text.words import normalise, word_f1, words

_YES_OR_NO = regex.compile(
    r"\W*(?:(?P<yes>yes|ja|oui|sí|sì|sim|да|是的|はい)|no|nein|non|não|nee|нет|不是|否|いいえ)\s*(\p{P}|$)",
    regex.IGNORECASE,
)
NEGATION = regex.compile(
    r"\b(not?|never|cannot|(is|are|was|were|do|does|did|ca|wo|has|have)nt|nicht|kein\w*|pas|non|não|не|нет)\b|不|没|ない|ません"
)
_CLAUSE_END = regex.compile(r"[,;.!，。]| (?:and|but|with|unless|if|as long as) ")
_CAPITALISED = regex.compile(r"\b\p{Lu}[\p{L}\p{M}]+\b")


class Topic:
    """A question and its contexts. What the question says already, no answer gets credit for."""

    def __init__(self, question: str, contexts: Sequence[str]) -> None:
        self.question, self.context = question, "\n".join(contexts)
        self._statements: dict[str, Statement] = {}

    def statement(self, text: str) -> "Statement":
        if text not in self._statements:
            self._statements[text] = Statement(text, self)
        return self._statements[text]

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self.question))

    @cached_property
    def figures(self) -> set[Figure]:
        return figures(self.question)

    @cached_property
    def given(self) -> set[str]:
        """The stems that an answer only repeats."""
        return set(stems(self.question)) - self.options

    @cached_property
    def options(self) -> set[str]:
        """The two sides of an "A or B?"."""
        before, _, after = self.question.rpartition(" or ")
        first, second = terms(before), terms(after)
        sides = [term for term in first if term not in second][-1:] + [term for term in second if term not in first][:1]
        return set(sides) if before else set()


class Statement:
    def __init__(self, text: str, topic: Topic) -> None:
        self.text, self._topic = text, topic
        self.words, self.is_prose = words(text), is_prose(text, topic.question)

    def agrees_with(self, other: "Statement") -> bool:
        """Two phrases must be the same. Prose only has to state the same."""
        return self.words == other.words or ((self.is_prose or other.is_prose) and self.similarity(other) > 0.5)

    def similarity(self, other: "Statement") -> float:
        if not self.is_prose and not other.is_prose:
            return word_f1(self.words, other.words)
        brief, full = sorted([self, other], key=lambda statement: (statement.is_prose, len(statement.words)))
        if brief._contradicts(full):
            return 0.0
        if brief.is_yes_or_no or (brief._affirms is not None and not (brief._new_terms or brief._new_figures)):
            return float(brief._affirms == full._affirms)
        if brief.is_prose and (brief._shares_a_fact_with(full) or full._shares_a_fact_with(brief)):
            return 1.0
        return brief._share_in(full)

    def share_stated_by(self, other: "Statement") -> float:
        """Of its key words."""
        if not self.key_words or self.conflicts_with(other):
            return 0.0
        return 1.0 if self.agrees_with(other) else len(self.key_words & other.key_words) / len(self.key_words)

    @cached_property
    def key_words(self) -> set[str]:
        """The stems that it adds to the question. The rest of an answer is wording."""
        content = content_stems(self.text) or stems(self.text)  # a function word may be a name, as in "May" or "US"
        return set(content) - self._topic.given

    @property
    def is_yes_or_no(self) -> bool:
        return bool(_YES_OR_NO.match(self.text))

    def conflicts_with(self, other: "Statement") -> bool:
        """Whether each has a number, or a unit of one kind, that the other lacks, or one denies the other."""
        ours, theirs = unmatched(self._new_figures, other._figures), unmatched(other._new_figures, self._figures)
        is_denial = self._denies(other) or other._denies(self)
        return bool(ours and theirs) or units.differ(self._units, other._units) or is_denial

    def _denies(self, other: "Statement") -> bool:
        """Whether this has the other's content words, with a "not" before one of them."""
        said = normalise(self.text)
        if NEGATION.search(normalise(other.text)) or not (negation := NEGATION.search(said)):
            return False
        denied = terms(said[negation.end() :])[:1]
        is_only_denied = set(denied).isdisjoint(terms(said[: negation.start()]))
        return bool(denied) and is_only_denied and denied[0] in other._new_terms and other._new_terms <= self._known

    def _contradicts(self, other: "Statement") -> bool:
        if self.conflicts_with(other):
            return True
        if self.is_prose and self._new_names - other._known and other._new_names - self._known:
            return True
        if self._affirms is None or other._affirms is None:
            return bool(self._choice and other._choice and self._choice != other._choice)
        return self._affirms != other._affirms and (self.is_yes_or_no or other.is_yes_or_no)

    def _shares_a_fact_with(self, other: "Statement") -> bool:
        return bool(self._new_names & other._known) or unmatched(self._new_figures, other._figures) != self._new_figures

    def _share_in(self, other: "Statement") -> float:
        stated, numbers = self._new_terms, self._new_figures
        if self.is_prose:  # what it took from the context is its fact, and the rest its wording
            stated = {term for term in stated if term in self._topic.context.casefold()} or stated
        if not stated and not numbers:
            stated, numbers = set(terms(self.text)), self._figures
        # A number outweighs its unit.
        missed = len(stated - other._known) + 3 * len(unmatched(numbers, other._figures))
        return 1 - missed / total if (total := len(stated) + 3 * len(numbers)) else 0.0

    @cached_property
    def _known(self) -> set[str]:
        return known_terms(self.text)

    @cached_property
    def _figures(self) -> set[Figure]:
        return figures(self.text)

    @cached_property
    def _new_terms(self) -> set[str]:
        return set(terms(self.text)) - self._topic.terms

    @cached_property
    def _new_figures(self) -> set[Figure]:
        return unmatched(self._figures, self._topic.figures)

    @cached_property
    def _new_names(self) -> set[str]:
        # Only the context can tell whether a sentence's first word is a name.
        context = self._topic.context
        first = [
            word for word in _CAPITALISED.findall(self.text)[:1] if word in context and word.lower() not in context
        ]
        return names(self.text).union(*map(terms, first)) - self._topic.terms

    @cached_property
    def _units(self) -> set[tuple[str, str]]:
        return units.units(self.text)

    @cached_property
    def _choice(self) -> str | None:
        return next((term for term in terms(self.text) if term in self._topic.options), None)

    @cached_property
    def _affirms(self) -> bool | None:
        """Whether it says yes: in that word, or by opening with the question's own. None if it does neither."""
        if said := _YES_OR_NO.match(self.text):
            return bool(said["yes"])
        opening = _CLAUSE_END.split(self.text)[0]
        if self._topic.options or not self._topic.terms or not self._topic.terms <= known_terms(opening):
            return None
        return not NEGATION.search(normalise(opening))


def in_one_wording(statements: Sequence[Statement]) -> list[str]:
    """Each statement's text, or that of the first which states the same."""
    firsts: list[Statement] = []
    wording: dict[str, str] = {}
    for statement in statements:
        if statement.text not in wording:
            first = next((first for first in firsts if first.agrees_with(statement)), statement)
            firsts += [first] * (first is statement)
            wording[statement.text] = first.text
    return [wording[statement.text] for statement in statements]
