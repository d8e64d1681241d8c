"""Comparing answers as text, in any script, without losing what they mean."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

import regex

_FOLDABLE = regex.compile(r"\P{No}+")  # all but superscripts and fractions: 10² is not 102
_DASH = regex.compile(r"[\p{Pd}−]")
_THOUSANDS = regex.compile(r"[1-9](?<![\d.,].)\d{0,2}(?:,\d\d)*(?:,\d{3})+(?!\d|,\d)")
_JOINERS = regex.compile(r"['’\p{Cf}]|\.(?<=\b\p{L}\.)(?=\p{L}\b)")
_PUNCTUATION = regex.compile(
    r"""
    [\p{P}`] (?<!                           # but for these, which carry meaning
        \d [.,:/] (?=\d)                    # 1.5, 3:1
      | (?<![\w%]) - (?=\p{Sc}?\.?\d)       # -3, but not 2-3
      | \p{Han} - (?=\d)                    # a sign needs no space before it there
      | (?<![\w.]) \. (?=\d)                # .5
      | [%‰] | \p{L} \#                     # 5%, C#
    )
    """,
    regex.VERBOSE,
)
_ARTICLE = regex.compile(r"the (?<!\wthe )|^an? ")  # elsewhere "a" may be a name, as in vitamin A
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Hangul}ー"
_RUN = regex.compile(rf"([{_UNSPACED}]+)|([^\s{_UNSPACED}]+)")
_ANY_UNSPACED = regex.compile(f"[{_UNSPACED}]")
_WORD = regex.compile(rf"[{_UNSPACED}]|\w(?:[^\s{_UNSPACED}]*(?![{_UNSPACED}])\w)?")
_HAN = regex.compile(r"[\p{Han}\p{Hangul}]")
_SENTENCE_END = regex.compile(
    r"""
      [.!?؟।] (?<!
          (?: \b (?: \p{Lu} | \p{L}\.\p{L} | Mrs? | Ms | Dr | St | Prof | vs | approx | ca | bzw | z )
            | ^ [ \t\#*]{0,8} \d{1,2}                 # the number of a list's item
          ) \.
      )
      ["'”)*]{0,3} (?: [ ]? \[\d{1,3}\] ){0,9} \K \s+   # a closing mark or a citation stays with its sentence
    | [。！？] \K | \n+
    """,
    regex.VERBOSE | regex.MULTILINE,
)


def normalise(text: str) -> str:
    """Drop case, punctuation, English articles and thousands separators. Keep signs, decimals, symbols and accents."""
    if not text.isascii():
        text = _DASH.sub("-", _FOLDABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text))
    text = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text.casefold())
    text = _PUNCTUATION.sub(" ", _JOINERS.sub("", text))
    return _ARTICLE.sub("", " ".join(text.split()))


def words(text: str) -> list[str]:
    """The normalised words. Where no spaces mark them, each pair of neighbouring characters stands for one."""
    text = normalise(text)
    if not is_unspaced(text):
        return text.split()
    return [word for unspaced, spaced in _RUN.findall(text) for word in (_pairs(unspaced) if unspaced else [spaced])]


def is_unspaced(text: str) -> bool:
    return not text.isascii() and bool(_ANY_UNSPACED.search(text))


def vocabulary(text: str) -> set[str]:
    """The words that can be looked up in a text: its own, and the characters that can be a word alone."""
    return {*words(text), *(_HAN.findall(text) if is_unspaced(text) else ())}


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """Where each sentence starts and ends, without the space around it."""
    gaps = (gap.span() for gap in _SENTENCE_END.finditer(text, pos=start))
    for end, following in chain(gaps, [(len(text), len(text))]):
        if sentence := text[start:end].lstrip():
            yield end - len(sentence), end - len(sentence) + len(sentence.rstrip())
        start = following


def wrapped(text: str, width: int) -> list[str]:
    """In parts of at most `width` characters, broken at a space where there is one."""
    return [text] if len(text) <= width else regex.findall(rf"(?s)\S.{{0,{width - 1}}}(?!\S)|\S{{{width}}}", text)


def word_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each word starts and ends. Where no spaces mark them, each character stands for one."""
    return (word.span() for word in _WORD.finditer(text))


def word_f1(ours: Sequence[str], theirs: Sequence[str]) -> float:
    shared = (Counter(ours) & Counter(theirs)).total()
    return 2 * shared / (len(ours) + len(theirs)) if shared else 0.0


def _pairs(run: str) -> list[str]:
    characters = regex.findall(r"\X", run)
    return [first + second for first, second in pairwise(characters)] or characters
