"""Telling an answer from a reply that gives none."""

import re
import unicodedata
from collections.abc import Iterable

from guardrail.text.phrases import LANGUAGES
from guardrail.text.words import normalise, sentences


def _any_of(patterns: Iterable[str]) -> str:
    return unicodedata.normalize("NFKC", "|".join(patterns))


_DECLINES = re.compile(_any_of(pattern for phrases in LANGUAGES.values() for pattern in phrases.declines))
_BUT = "(but|aber|mais|pero|mas|ma|maar|ale|но|але|ama|tetapi|nhưng|لكن|लेकिन) "
_PREAMBLE = re.compile(f"^(({_any_of(phrases.apologies for phrases in LANGUAGES.values())})( |$)({_BUT})?)+")
_ADVICE = r"^(please (ask|contact|provide|clarify|rephrase)|let me know|feel free)\b"
# In "It is the Rhine, though the context does not say why", the main clause answers.
_SUBORDINATE = re.compile(
    r"^(if|when) [^,]*,|(?<=\w{2}),? (although|though|even|because|since|when|while)\b.*", re.IGNORECASE
)
_OPENS_A_QUESTION = re.compile(r"(wh\w+|how|do|does|did|is|are|can|could|would|will|may|should|to|if)\b")
_CLAUSE_END = re.compile(r"[,;:،]\s|[()–—，；：、]|\s-\s")


def is_silent(reply: str) -> bool:
    """Whether a reply is empty, opens by declining, or only asks back."""
    said = filter(_gist, sentences(reply))
    first = next(said, "?")
    return bool(_DECLINES.search(_gist(_SUBORDINATE.sub("", first)))) or (_asks(first) and all(map(_asks, said)))


def only_declines(reply: str) -> bool:
    """Whether a reply says that it has no answer, and slips in nothing that a reader could take for one."""
    statements = (sentence for sentence in sentences(reply) if not _asks(sentence))
    clauses = (re.sub(f"^{_BUT}", "", _gist(clause)) for text in statements for clause in _CLAUSE_END.split(text))
    return is_silent(reply) and bool(normalise(reply)) and all(map(_is_harmless, filter(None, clauses)))


def _gist(text: str) -> str:
    return _PREAMBLE.sub("", normalise(text))


def _asks(sentence: str) -> bool:
    """Not so a statement with a question tacked on."""
    if not sentence.endswith(("?", "？", "؟")):
        return False
    opening, *others = [gist for clause in _CLAUSE_END.split(sentence) if (gist := _gist(clause))] or [""]
    return not others or bool(_OPENS_A_QUESTION.match(opening) or _DECLINES.search(opening))


def _is_harmless(clause: str) -> bool:
    spoken = [phrases for phrases in LANGUAGES.values() if re.search(_any_of(phrases.declines), clause)]
    spoken += [LANGUAGES["English"]] if re.search(_ADVICE, clause) else []
    return bool(spoken) and not any(re.search(_any_of([phrases.guesses]), clause) for phrases in spoken)
