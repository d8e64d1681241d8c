"""Words of which a fact has only one: "2 weeks" is not "2 years", though most of it is the same."""

import regex

from guardrail.text.words import normalise

_MONTHS = "january february march april may june july august september october november december"
_KINDS = {
    "month": _MONTHS,
    "day": "monday tuesday wednesday thursday friday saturday sunday",
    "half of the day": "am pm",
    "time": "minute/min hour/hr day week month year/yr decade century/centuries",
    "money": "$/dollar/usd €/euro/eur £/gbp/sterling ¥/yen/jpy ₹/rupee/inr chf/franc %/percent",
    "amount": "mcg/μg/microgram mg/milligram g/gram kg/kilogram lb oz/ounce ton/tonne ml litre/liter",
    "length": "mm cm/centimetre/centimeter metre/meter km/kilometre/kilometer mile/mi foot/feet/ft",
    "data": "kb/kilobyte mb/megabyte gb/gigabyte tb/terabyte",
    "temperature": "celsius fahrenheit kelvin",
}
_UNITS = {word: (kind, unit) for kind, units in _KINDS.items() for unit in units.split() for word in unit.split("/")}
_TOKEN = regex.compile(r"\p{L}+|[\p{Sc}%]")
_NUMERIC_DATE = regex.compile(r"(?=\d)\b(?:\d{4}-(\d\d)-\d\d|(\d\d?)[./](\d\d?)[./]\d{2,4})\b")

SPELLINGS = frozenset(word for word, (kind, _) in _UNITS.items() if kind not in ("month", "day"))
"""Capitals do not make a name of these."""


def units(text: str) -> set[tuple[str, str]]:
    """Each unit that a text has, with its kind."""
    return set(filter(None, map(unit, _TOKEN.findall(normalise(text)))))


def unit(word: str) -> tuple[str, str] | None:
    return _UNITS.get(word) or _UNITS.get(word.removesuffix("s"))


def differ(ours: set[tuple[str, str]], theirs: set[tuple[str, str]]) -> bool:
    return bool({kind for kind, _ in ours - theirs} & {kind for kind, _ in theirs - ours})


def months_in_digits(text: str) -> set[str]:
    """The months that dates such as 2024-03-15 may stand for."""
    numbers = {int(part) for date in _NUMERIC_DATE.findall(text) for part in date if part}
    return {month for number, month in enumerate(_MONTHS.split(), 1) if number in numbers}
