"""The parts of a reply that claim nothing: reasoning, citation markers and the numbers of a list."""

import regex

_REASONING = regex.compile(r"^\s*<(think|thinking|reasoning)>.*?(</\1>|$)|^.*?</think>", regex.DOTALL)
_LABEL = r"(?:source|document|doc|passage|excerpt|context|chunk)s?[ _#:]{0,3}"
_INDEX = r"\d{1,3}(?!\w|[.,]\d{2})"
_INDICES = rf"{_INDEX}(?:(?: ?[,;&–-] ?|,? and )(?:{_LABEL})?{_INDEX})*"
_CITATION = regex.compile(
    rf"""
      (?: `[^`]*` | \w\[0\] ) (*SKIP)(*FAIL)            # in code, items[2] is an index
    | [ ]? (?: [\[【] (?:\^|(?-x:{_LABEL}))? (?P<cited>(?-x:{_INDICES})) [\]】]
             | \( (?-x:{_LABEL}) (?P<cited>(?-x:{_INDICES})) \)
             | \b (?:passage|excerpt|document|source)s? [ ] (?P<cited>(?-x:{_INDICES})) )
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
_LIST_NUMBER = regex.compile(
    r"^[ \t#*]*\d{1,2}[.)]\s|\b[Ss]teps? \d{1,2}(?:(?: and | to |-)\d{1,2})?\b|\(\d{1,2}\) |(?<=[.:] )\d{1,2}[.)] ",
    regex.MULTILINE,
)
_SELF_RATING = regex.compile(r'"(confidence|certainty)\w*": ?[\d.]+')
_OWN_LABEL = regex.compile(
    r"""^\W*(\d{1,3})[.):]|\b(?:id|index)\W{1,4}(\d{1,3})\b""", regex.MULTILINE | regex.IGNORECASE
)


def without_reasoning(reply: str) -> str:
    return _REASONING.sub("", reply)


def prose(reply: str) -> str:
    """What a reply says, and nothing else."""
    text = _CITATION.sub("", _SELF_RATING.sub("", without_reasoning(reply)))
    unnumbered, items = _LIST_NUMBER.subn("\n", text)
    return (unnumbered if items > 1 else text).strip()


def cited(text: str) -> set[int]:
    """The numbers of the documents that a text points to."""
    return {int(index) for marker in _CITATION.finditer(text) for index in regex.findall(r"\d+", marker["cited"])}


def labels(context: str) -> set[int]:
    """The numbers by which a context's parts may be cited."""
    return cited(context) | {int("".join(label)) for label in _OWN_LABEL.findall(context)}
