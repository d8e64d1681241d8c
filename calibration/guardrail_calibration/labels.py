"""Whether an answer is right."""

import re
import string
import unicodedata
from collections.abc import Iterable

from guardrail.errors import UsageError
from guardrail.text.facts import Statement, Topic
from guardrail.text.figures import figures, unmatched
from guardrail.text.markup import prose
from guardrail.text.silence import only_declines
from guardrail.text.words import is_unspaced, word_f1, words
from guardrail_calibration.rows import Row

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def is_correct(row: Row, answer: str) -> bool:
    if _has_label(row):
        return bool(row.correct)
    if not row.references:
        return only_declines(answer)
    topic = Topic(row.question, row.contexts)
    return any(_matches(topic.statement(prose(answer)), topic.statement(text)) for text in row.references)


def name_labeller(rows: Iterable[Row]) -> str:
    """How these rows get their labels. Raises if one cannot get any."""
    ways = set()
    for row in rows:
        if not _has_label(row) and row.references is None:
            raise UsageError(f"Row {row.id} cannot be labelled: give it `references`, or `response` and `correct`.")
        ways.add("given labels" if _has_label(row) else "reference matching")
    return " and ".join(sorted(ways))


def _has_label(row: Row) -> bool:
    return row.response is not None and row.correct is not None


def _matches(answer: Statement, reference: Statement) -> bool:
    if answer.is_prose or reference.is_prose:
        return reference.similarity(answer) >= 0.5
    ours, theirs = figures(answer.text), figures(reference.text)
    has_other_number = unmatched(ours, theirs) and unmatched(theirs, ours)  # "30 days" has half of "60 days"
    return not has_other_number and word_f1(_squad_tokens(answer.text), _squad_tokens(reference.text)) >= 0.5


def _squad_tokens(text: str) -> list[str]:
    """SQuAD's own rule, so that figures compare with published ones. An answer that it would erase stays whole."""
    if is_unspaced(text):
        return words(text)
    text = unicodedata.normalize("NFC", text).lower()
    return re.sub(r"\b(a|an|the)\b", " ", text.translate(_NO_PUNCTUATION)).split() or text.split()
