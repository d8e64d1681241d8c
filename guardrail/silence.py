"""Telling an answer from a reply that gives none."""

import regex

from guardrail.text import normalise, sentences

# These match normalised text: lower case, with no punctuation and no "the".
_SOURCE = (
    "(this |these |provided |given |retrieved )?(contexts?|documents?|passages?|texts?|sources?|information|excerpts?)"
    "( provided| given)?"
)
_CANNOT = "(cannot|can not|cant|could not|couldnt|wont|will not|(am |was )?(unable|not able) to)"
_STATED = "(mentioned|specified|stated|provided|given|available|found|known|clear)"
_SAY = "(say|mention|specify|state|provide|contain|include|give|answer|address|cover|have|indicate|tell)"
_DECLINES = regex.compile(
    "|".join(
        [
            r"\bi (really |just )?(do not|dont) (know|have|see)\b",
            r"\bi have no (idea|information|way)\b",
            r"\b(im|i am) (not (sure|certain|aware)|unsure)\b",
            rf"\b(i|im) {_CANNOT}\b",
            rf"^{_CANNOT} (answer|determine|say|tell|find)\b",
            rf"\b{_SOURCE} (do not|dont|does not|doesnt) (\w+ly )?{_SAY}\b",
            rf"\b(not|isnt) (\w+ly )?({_STATED} )?(in|from) {_SOURCE}\b",
            r"\b(not|isnt) (\w+ly )?(mentioned|specified|stated)$",
            r"\b(no|not enough|insufficient) (relevant )?(information|mention)( (about|on|of|in|to|is|available)\b|$)",
            r"\b(cannot|cant) be (answered|determined)\b",
            rf"^((it|that|answer) is )?(unknown|unanswerable|no answer|no idea|not sure|dont know|n a|not {_STATED})$",
        ]
    )
)
_PREAMBLE = regex.compile(
    r"^(((im |i am )?sorry|i apologi[sz]e|unfortunately|im afraid"
    rf"|(based on|according to|from) {_SOURCE})( but)?( |$))+"
)
_GUESS = regex.compile(r"\b(but|however|though|although|probably|perhaps|maybe|likely|guess|think|believe|so)\b")
_ADVICE = regex.compile(r"^(please (ask|contact|provide|clarify|rephrase)|let me know|feel free)\b")
_CLAUSE_END = regex.compile(r"[,;:]\s|[()–—]|\s-\s")


def is_silent(reply: str) -> bool:
    """Whether a reply is empty, opens by declining, or only asks back."""
    said = [sentence for sentence in sentences(reply) if _gist(sentence)]
    return all(map(_asks, said)) or bool(_DECLINES.search(_gist(said[0])))


def only_declines(reply: str) -> bool:
    """Whether a reply says that it has no answer, and slips in nothing that a reader could take for one."""
    statements = (sentence for sentence in sentences(reply) if not _asks(sentence))
    clauses = (_gist(clause).removeprefix("but ") for text in statements for clause in _CLAUSE_END.split(text))
    return bool(normalise(reply)) and is_silent(reply) and all(map(_is_harmless, filter(None, clauses)))


def _gist(text: str) -> str:
    return _PREAMBLE.sub("", normalise(text))


def _asks(sentence: str) -> bool:
    return sentence.endswith(("?", "？", "؟"))


def _is_harmless(clause: str) -> bool:
    return bool(_DECLINES.search(clause) or _ADVICE.search(clause)) and not _GUESS.search(clause)
