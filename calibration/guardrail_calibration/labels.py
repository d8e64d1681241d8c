"""Whether an answer is right."""

import re
import string
import unicodedata
from collections.abc import Iterable

from guardrail.errors import UsageError
from guardrail.silence import only_declines
from guardrail.text import word_f1
from guardrail_calibration.rows import Row

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def is_correct(row: Row, answer: str) -> bool:
    if _has_label(row):
        return bool(row.correct)
    if not row.references:
        return only_declines(answer)
    return any(word_f1(_squad_tokens(answer), _squad_tokens(reference)) >= 0.5 for reference in row.references)


def name_labeller(rows: Iterable[Row]) -> str:
    """How these rows get their labels. Raises if one cannot get any."""
    ways = set()
    for row in rows:
        if not _has_label(row) and row.references is None:
            raise UsageError(f"Row {row.id} cannot be labelled: give it `references`, or `response` and `correct`.")
        ways.add("given labels" if _has_label(row) else "SQuAD token F1 >= 0.5")
    return " and ".join(sorted(ways))


def _has_label(row: Row) -> bool:
    return row.response is not None and row.correct is not None


def _squad_tokens(text: str) -> list[str]:
    """SQuAD's own rule, so that figures compare with published ones. An answer that it would erase stays whole."""
    text = unicodedata.normalize("NFC", text).lower()
    return re.sub(r"\b(a|an|the)\b", " ", text.translate(_NO_PUNCTUATION)).split() or text.split()
