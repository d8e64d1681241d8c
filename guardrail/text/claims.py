"""A reply's sentences: what each one says, and where it stands."""

from typing import NamedTuple

import regex

from guardrail.text.markup import prose, without_reasoning
from guardrail.text.words import sentence_spans, words

_OPENING = regex.compile(
    r"^(?:[#*•-]+ )?(?:\d{1,2}[.)]\s|[Ss]tep \d{1,2}\b:?)?"
    r"(?:(?:Based on|According to) (?:the |these )?(?:\w+ )?(?:[Pp]assage|context|document|information)[^,]{0,30},)?"
)


class Claim(NamedTuple):
    start: int
    end: int
    text: str
    """Free of markup, and of a bullet or a "Based on the context," at its start."""


def claims(reply: str) -> list[Claim]:
    """The sentences that have words, after any reasoning."""
    spans = sentence_spans(reply, len(reply) - len(without_reasoning(reply)))
    found = (Claim(start, end, prose(_OPENING.sub("", reply[start:end]))) for start, end in spans)
    return [claim for claim in found if words(claim.text)]
