"""The words that carry a text's facts: its content words, and the names among them."""

from functools import lru_cache

import regex

from guardrail.text.figures import SCALES, SPELLED
from guardrail.text.units import SPELLINGS, months_in_digits
from guardrail.text.words import vocabulary, words

LONGEST_PHRASE = 12  # words
_FUNCTION_WORDS = frozenset(
    """a about above according after again all also am an and answer any are as at based be because been before being
    both but by can context could did do does during each for from had has have he her here him his how however i if im
    in into is it its just may might more most much must my of on only or other our over provided she should since so
    some such than that thats the their them then there these they this those through to under until up us very was we
    were what when where which while who whom whose why will with would you your
    das dem den der des die ein eine im ist und von zu de del el en es la las los un una y du est et le les une
    di e il da em het""".split()  # noqa: SIM905
)
# What an assistant says around its claims.
_WORDING = frozenset(
    """additionally already although always another anything ask asked between brief briefly certainly conclusion
    different down either else even every example feel finally first follow following follows free further furthermore
    generally get given glad happy help helps hope include includes including indicate indicates information instance
    instead know lastly let like make many mention mentioned mentions moreover need needs neither next no not note off
    often once out overall own passage passages per please provide provides question questions rather same several
    sorry specific specifically state stated states step steps still suggest suggests summary sure text thank thanks
    therefore though thus too typically unable upon use used using usually various via way ways well whereas whether
    without yes yet""".split()  # noqa: SIM905
)
_ENDING = regex.compile(r"(?<=\p{L}{3})(ing|ed|es|s|e|[аеиоуыюя]{1,2})$")
_FULL_STOP = regex.compile(r"[.!。！।}][\"'”*)]*$")
_HEADING = regex.compile(r"^(#.*|[^\n:.]{0,60}:|\*\*.*\*\*$)", regex.MULTILINE)
_MID_SENTENCE = regex.compile(
    r"(?<=(?:[\p{L}\p{N},;)]|\b(?:\p{Lu}|Mrs?|Ms|Dr|St|Prof)\.) [(*]{0,2})\p{Lu}[\p{L}\p{M}]+\b"
)
_NOT_NAMES = SPELLINGS | {"mr", "mrs", "ms", "dr", "prof", "euros", "dollars"}
_GERMAN = regex.compile(r"\b(ist|und|wurde|sind|nicht|durch|eine[mnr]?|für)\b")
_AFTER_A_CAPITAL = regex.compile(r"(?<=\b(?:\p{Lu}\p{Ll}{3,}) )\p{Lu}[\p{L}\p{M}]+\b")


def terms(text: str) -> list[str]:
    """The content words, without their endings. Numbers are left to `figures`."""
    kept = (word for word in words(text) if word not in _FUNCTION_WORDS and word not in SPELLED and word not in SCALES)
    return [_ENDING.sub("", word) for word in kept if word[0].isalpha()]


def stems(text: str) -> list[str]:
    """Every word, in the form in which it is looked up."""
    return list(map(_stem, words(text)))


def content_stems(text: str) -> list[str]:
    """The same for the content words and the numbers."""
    return [_stem(word) for word in words(text) if word not in _FUNCTION_WORDS]


def claim_stems(text: str) -> list[str]:
    """The content words that a context would have to supply."""
    kept = (word for word in words(text) if word not in _FUNCTION_WORDS and word not in _WORDING)
    return [_stem(word) for word in kept if word[0].isalpha() and word not in SPELLED]


def known_terms(text: str) -> set[str]:
    return {_ENDING.sub("", word) for word in _vocabulary(text)}


def absent(wanted: set[str], text: str) -> set[str]:
    """The terms that a text lacks. A long text is quick, since few of its words need their ending taken off."""
    starts = tuple(wanted)
    found = (word for word in _vocabulary(text) if word.startswith(starts))
    return wanted - {_ENDING.sub("", word) for word in found}


def names(text: str) -> set[str]:
    """The words that are capitalised for no other reason. German capitalises every noun, so there it takes two."""
    pattern = _AFTER_A_CAPITAL if _GERMAN.search(text) else _MID_SENTENCE
    found = pattern.findall(_HEADING.sub("", text))
    return set(terms(" ".join(word for word in found if word.lower() not in _NOT_NAMES)))


def is_prose(text: str, question: str) -> bool:
    """Whether an answer is a sentence or more, and not just the phrase that was asked for."""
    count = len(words(text))
    if count > LONGEST_PHRASE or len(text) > 100:
        return True
    if count < 2:
        return text.startswith("{")
    return bool(_FULL_STOP.search(text)) or (count > 3 and len(set(terms(text)) & set(terms(question))) > 1)


@lru_cache(50_000)
def _stem(word: str) -> str:
    return str(SPELLED[word]) if word in SPELLED else _ENDING.sub("", word.strip("$€£¥%") or word)


def _vocabulary(text: str) -> set[str]:
    return vocabulary(text) | months_in_digits(text)
