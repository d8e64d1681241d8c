"""The numbers in a text, however they are written."""

from decimal import Decimal
from typing import NamedTuple

import regex

from guardrail.text.words import normalise

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
SPELLED = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_ABBREVIATED = {"k": 10**3, "m": 10**6, "b": 10**9, "bn": 10**9, "万": 10**4, "亿": 10**8, "億": 10**8}

_SPELLED = regex.compile(
    r"\b(\L<tens>) (\L<units>)\b|\b(\L<all>)\b", tens=_TENS.split(), units=_SMALL.split()[1:10], all=SPELLED
)
_FIGURE = regex.compile(
    rf"""
      (?<=\d) :00 (?!\d) (*SKIP)(*FAIL)       # 9:00 is 9
    | (?P<digits> -? (?: \d+ (?:[.,]\d+)* (?:[ ]000\b)* | \.\d+ ) )
      (?: [ ]? (?P<scale> {"|".join(SCALES)} ) \b | (?P<scale> k\b | m\b | bn?\b | [万亿億] ) )?
    """,
    regex.VERBOSE,
)
_GROUPED_BY_DOTS = regex.compile(r"-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?")


class Figure(NamedTuple):
    digits: Decimal
    scale: int = 1

    @property
    def value(self) -> Decimal:
        return self.digits if self.scale == 1 else self.digits * self.scale


def figures(text: str, spelled: bool = True) -> set[Figure]:
    text = normalise(text)
    if spelled:
        text = _SPELLED.sub(lambda words: str(sum(SPELLED[word] for word in words.groups() if word)), text)
    return {figure for found in _FIGURE.finditer(text) for figure in _read(found["digits"], found["scale"])}


def unmatched(ours: set[Figure], theirs: set[Figure]) -> set[Figure]:
    """A scale may go unsaid on one side, as in a table of millions."""
    values, digits = {figure.value for figure in theirs}, {figure.digits for figure in theirs}
    return {
        figure
        for figure in ours
        if figure.value not in values
        and not (figure.digits in digits if figure.scale == 1 else Figure(figure.digits) in theirs)
    }


def _read(digits: str, scale: str | None) -> list[Figure]:
    digits, factor = digits.replace(" ", ""), {**SCALES, **_ABBREVIATED}.get(scale or "", 1)
    parts = regex.split(r"[.,]", digits)
    if _GROUPED_BY_DOTS.fullmatch(digits):
        if len(parts) == 2:  # 330.000 is a decimal in English, and thousands in German
            return [Figure(Decimal(digits), factor if scale else 1000)]
        return [Figure(Decimal(digits.replace(".", "").replace(",", ".")), factor)]
    if len(parts) > 2 and ("," in digits or 4 in map(len, parts)):  # a list or a date
        return [Figure(Decimal(part)) for part in parts]
    if len(parts) > 2:  # a version, in which the order counts
        return [Figure(Decimal(f"{parts[0]}.{''.join(part.zfill(6) for part in parts[1:])}1"))]
    return [Figure(Decimal(digits.replace(",", ".")), factor)]
