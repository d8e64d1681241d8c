"""Telling an answer from a reply that gives none."""

import regex

from guardrail.text import normalise, sentences

# These match normalised text: lower case, with no punctuation and no "the".
_SOURCE = "(contexts?|documents?|passages?|texts?|sources?|information|excerpts?)( provided| given)?"
_CANNOT = "(cannot|can not|cant|could not|couldnt|wont|will not|(am |was )?(unable|not able) to)"
_STATED = "(mentioned|specified|stated|provided|given|available|found|known)"
_DECLINES = regex.compile(
    "|".join(
        [
            r"\bi (really |just )?(do not|dont) (know|have|see)\b",
            r"\bi have no (idea|information|way)\b",
            r"\b(im|i am) (not (sure|certain|aware)|unsure)\b",
            rf"\b(i|im) {_CANNOT}\b",
            rf"\b{_SOURCE} (do not|dont|does not|doesnt) (say|mention|specify|state|provide|contain|include|give)\b",
            rf"\b(not|isnt) {_STATED} in (this |provided |given )?{_SOURCE}\b",
            r"\b(no|not enough|insufficient) (relevant )?(information|mention)( (about|on|of|in|to|is)\b|$)",
            r"\b(cannot|cant) be (answered|determined)\b",
            rf"^(sorry )?(unknown|unanswerable|no answer|no idea|not sure|dont know|n a|not {_STATED})$",
        ]
    )
)
_COURTESY = regex.compile(r"^(sorry|im sorry|i am sorry|i apologi[sz]e|unfortunately|im afraid)( but)?( |$)")
_GUESS = regex.compile(r"\b(but|however|though|although|probably|perhaps|maybe|likely|guess|think|believe)\b")
_ADVICE = regex.compile(r"^(please|try|let me know|feel free|if you|you (may|might|could|can))\b")


def is_silent(reply: str) -> bool:
    """Whether a reply is empty, opens by declining, or only asks back."""
    parts = _parts(reply)
    return not parts or bool(_DECLINES.search(parts[0][0])) or all(asks for _, asks in parts)


def only_declines(reply: str) -> bool:
    """Whether a reply says that it has no answer, and slips in no guess that a reader could take for one."""
    parts = _parts(reply)
    harmless = (asks or _DECLINES.search(text) or _ADVICE.search(text) for text, asks in parts)
    return bool(parts) and is_silent(reply) and all(harmless) and not any(_GUESS.search(text) for text, _ in parts)


def _parts(reply: str) -> list[tuple[str, bool]]:
    """Each sentence that is more than an apology, and whether it is a question."""
    parts = []
    for sentence in sentences(reply):
        if text := _COURTESY.sub("", normalise(sentence)):
            parts.append((text, sentence.endswith(("?", "？", "؟"))))
    return parts
