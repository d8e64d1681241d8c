"""Comparing answers by what they state and not by how: their numbers, names and other content words."""

from collections.abc import Sequence
from functools import cached_property

import regex

from guardrail.text.figures import SCALES, SPELLED, Figure, figures, unmatched
from guardrail.text.words import normalise, vocabulary, word_f1, words

_LONGEST_PHRASE = 12  # words
_FUNCTION_WORDS = frozenset(
    """a about above according after again all also am an and answer any are as at based be because been before being
    both but by can context could did do does during each for from had has have he her here him his how however i if im
    in into is it its just may might more most much must my of on only or other our over provided she should since so
    some such than that thats the their them then there these they this those through to under until up us very was we
    were what when where which while who whom whose why will with would you your
    das dem den der des die ein eine im ist und von zu de del el en es la las los un una y du est et le les une
    di e il da em het""".split()  # noqa: SIM905
)
_YES = frozenset(["yes", "ja", "oui", "sí", "sì", "sim", "да", "是的", "はい"])
_NO = frozenset(["no", "nein", "non", "não", "nee", "нет", "不是", "不", "否"])
_NEGATION = regex.compile(
    r"\b(not?|never|cannot|(is|are|was|were|do|does|did|ca|wo|has|have)nt|nicht|kein\w*|pas|non|não|не|нет)\b|不|没|ない|ません"
)
_ENDING = regex.compile(r"(?<=\p{L}{3})(ing|ed|es|s|e|[аеиоуыюя]{1,2})$")
_FULL_STOP = regex.compile(r"[.!。！।}][\"'”*)]*$")
_HEADING = regex.compile(r"^(#.*|[^\n:.]{0,60}:|\*\*.*\*\*$)", regex.MULTILINE)
_CAPITALISED = regex.compile(r"\b\p{Lu}[\p{L}\p{M}]+\b")
_MID_SENTENCE = regex.compile(
    r"(?<=(?:[\p{L}\p{N},;)]|\b(?:\p{Lu}|Mrs?|Ms|Dr|St|Prof)\.) [(*]{0,2})\p{Lu}[\p{L}\p{M}]+\b"
)
_GERMAN = regex.compile(r"\b(ist|und|wurde|sind|nicht|durch|eine[mnr]?|für)\b")
_AFTER_A_CAPITAL = regex.compile(r"(?<=\b(?:\p{Lu}\p{Ll}{3,}) )\p{Lu}[\p{L}\p{M}]+\b")


def terms(text: str) -> list[str]:
    """The content words, without their endings. Numbers are left to `figures`."""
    kept = (word for word in words(text) if word not in _FUNCTION_WORDS and word not in SPELLED and word not in SCALES)
    return [_ENDING.sub("", word) for word in kept if word[0].isalpha()]


def known_terms(text: str) -> set[str]:
    return {_ENDING.sub("", word) for word in vocabulary(text)}


def names(text: str) -> set[str]:
    """The words that are capitalised for no other reason. German capitalises every noun, so there it takes two."""
    pattern = _AFTER_A_CAPITAL if _GERMAN.search(text) else _MID_SENTENCE
    return set(terms(" ".join(pattern.findall(_HEADING.sub("", text)))))


def is_prose(text: str, question: str) -> bool:
    """Whether an answer is a sentence or more, and not just the phrase that was asked for."""
    count = len(words(text))
    if count > _LONGEST_PHRASE or len(text) > 100:
        return True
    if count < 2:
        return text.startswith("{")
    return bool(_FULL_STOP.search(text)) or (count > 3 and len(set(terms(text)) & set(terms(question))) > 1)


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
    def options(self) -> set[str]:
        """The two sides of an "A or B?"."""
        before, _, after = self.question.rpartition(" or ")
        return {*terms(before)[-1:], *terms(after)[:1]} if before else set()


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
        if brief.words[:1] and brief.words[0] in _YES | _NO:
            return 1.0
        if brief.is_prose and (brief._shares_a_fact_with(full) or full._shares_a_fact_with(brief)):
            return 1.0
        return brief._share_in(full)

    def _contradicts(self, other: "Statement") -> bool:
        if unmatched(self._new_figures, other._figures) and unmatched(other._new_figures, self._figures):
            return True
        if self.is_prose and self._new_names - other._known and other._new_names - self._known:
            return True
        if self._choice and other._choice and self._choice != other._choice:
            return True
        is_yes_or_no = bool({*self.words[:1], *other.words[:1]} & (_YES | _NO)) or not (
            self._new_terms or self._new_figures
        )
        return is_yes_or_no and self._is_negative != other._is_negative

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
    def _choice(self) -> str | None:
        return (
            next((term for term in terms(self.text) if term in self._topic.options), None)
            if self._topic.options
            else None
        )

    @cached_property
    def _is_negative(self) -> bool:
        if self.words and self.words[0] in _YES | _NO:
            return self.words[0] in _NO
        return bool(_NEGATION.search(normalise(self.text.partition(". ")[0])))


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
