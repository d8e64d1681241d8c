"""Whether an answer is right."""

import re
import string
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike

from guardrail.errors import UsageError
from guardrail.text.facts import Statement, Topic
from guardrail.text.markup import prose
from guardrail.text.silence import is_silent, only_declines
from guardrail.text.words import is_unspaced, word_f1, words
from guardrail_calibration.readers import Source, read_rows
from guardrail_calibration.rows import Row

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation.translate(dict.fromkeys(b"+#")))


def is_correct(row: Row, answer: str) -> bool:
    if _has_label(row):
        return bool(row.correct)
    if not row.references:
        return only_declines(answer)
    topic = Topic(row.question, row.contexts)
    return any(_matches(topic.statement(prose(answer)), topic.statement(text)) for text in row.references)


def needs_grading(row: Row, answer: str) -> bool:
    """Whether a judge has anything to decide."""
    return not _has_label(row) and row.references != () and not is_silent(prose(answer))


def labelled_rows(
    data: Source | Sequence[Row], columns: Mapping[str, str] | None, *, has_chain: bool, has_judge: bool
) -> list[Row]:
    """The rows that a guarantee is about. Raises if one can get no label."""
    rows = read_rows(data, columns, needs_contexts=not has_chain) if isinstance(data, str | PathLike) else data
    rows = [row for row in rows if not (row.origin and row.origin.exemption)]
    if not rows:
        raise UsageError("There are no rows to run.")
    for row in () if has_judge else rows:
        if row.references is None and (has_chain or not _has_label(row)):
            labels = "" if has_chain else ", or `response` and `correct`"
            raise UsageError(
                f"{row.place.capitalize()} cannot be labelled: "
                f"give it `references` ([] if it has no answer){labels}, or use --judge."
            )
    return rows


def name_labeller(rows: Iterable[Row], judge: str | None) -> str:
    grader = f"the judge {judge}" if judge else "reference matching"
    return " and ".join(sorted({"given labels" if _has_label(row) else grader for row in rows}))


def _has_label(row: Row) -> bool:
    return row.response is not None and row.correct is not None


def _matches(answer: Statement, reference: Statement) -> bool:
    if answer.is_prose or reference.is_prose:
        return reference.agrees_with(answer)
    # Half the words are too few where the rest are others, as in "Basic plan" and "Premium plan".
    f1 = word_f1(_squad_tokens(answer.text), _squad_tokens(reference.text))
    ours, theirs = set(answer.words), set(reference.words)
    return not reference.conflicts_with(answer) and (f1 > 0.5 or (f1 == 0.5 and (ours <= theirs or theirs <= ours)))


def _squad_tokens(text: str) -> list[str]:
    """As SQuAD's own script splits them. An answer that it would erase stays whole."""
    if is_unspaced(text):
        return words(text)
    text = unicodedata.normalize("NFC", text).lower()
    return re.sub(r"\b(a|an|the)\b", " ", text.translate(_NO_PUNCTUATION)).split() or text.split()
