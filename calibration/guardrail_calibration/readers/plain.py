"""From a record's fields, as people type and save them, to a row."""

import ast
import json
import math
import re
from typing import Any

from pydantic import TypeAdapter, ValidationError

from guardrail.errors import UsageError
from guardrail.exchange import Prompt
from guardrail.schema import describe
from guardrail_calibration.rows import Origin, Row, group_of

_QUOTED = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED}|None|null|nan)\s*,?\s*)*+\]", re.DOTALL)  # NumPy writes no commas
_LABELS = {
    **dict.fromkeys(
        ["true", "yes", "y", "t", "1", "1.0", "correct", "right", "pass", "ja", "wahr", "oui", "vrai"], True
    ),
    **dict.fromkeys(
        ["false", "no", "n", "f", "0", "0.0", "incorrect", "wrong", "fail", "nein", "falsch", "non", "faux"], False
    ),
}
_HISTORY, _ORIGIN = TypeAdapter(Prompt), TypeAdapter(Origin)


def to_row(fields: dict[str, Any], number: int, place: str, needs_contexts: bool) -> Row:
    if needs_contexts and "contexts" not in fields:
        raise UsageError(
            "it has no `contexts`. Name their column with --column contexts=COLUMN, or retrieve them with --chain."
        )
    given = {name: value for name, value in fields.items() if not _is_empty(value)}
    if not (question := _text(given.get("question", ""), "question").strip()):
        raise UsageError("`question` is empty.")
    contexts = _texts(given.get("contexts", []), "contexts")
    grouped_by = [_text(given["group"], "group")] if "group" in given else contexts or [question]
    name = given.get("id", number)
    return Row(
        question=question,
        contexts=contexts,
        id=name if isinstance(name, int) else _text(name, "id"),
        group=group_of(grouped_by),
        history=_parsed(_HISTORY, given.get("history", ()), "history"),
        references=_references(given["references"]) if "references" in given else None,
        response=_text(given["response"], "response") if "response" in given else None,
        correct=_label(given["correct"]) if "correct" in given else None,
        origin=_parsed(_ORIGIN, given["origin"], "origin") if "prompt" in str(given.get("origin")) else None,
        place=place,
    )


def _is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _text(value: Any, field: str) -> str:
    if isinstance(value, dict | list):
        raise UsageError(f"`{field}` must be text, not a {type(value).__name__}.")
    return str(value)


def _texts(value: Any, field: str) -> tuple[str, ...]:
    if isinstance(value, str) and _LIST.fullmatch(value.strip()):
        value = [_unquoted(item, field) for item in re.findall(_QUOTED, value, re.DOTALL)]
    elif isinstance(value, str) and re.match(r"""\s*\[\s*['"]""", value) and not re.search(r"""['"]\s*\]""", value):
        raise UsageError(f"`{field}` starts as a list and does not end as one. A spreadsheet may have cut the cell.")
    items = value if isinstance(value, list) else [value]
    texts = (item.get("page_content", item.get("text", item)) if isinstance(item, dict) else item for item in items)
    return tuple(text for item in texts if item is not None and (text := _text(item, field)).strip())


def _unquoted(item: str, field: str) -> str:
    try:
        text = json.loads(item, strict=False) if item.startswith('"') and "\\x" not in item else None
    except ValueError:
        text = None
    try:
        return str(text if text is not None else ast.literal_eval(item.replace("\n", "\\n").replace("\r", "\\r")))
    except (SyntaxError, ValueError):
        raise UsageError(f"`{field}` has a list item with a broken escape.") from None


def _references(value: Any) -> tuple[str, ...] | None:
    """Only an empty list says that there is no answer. A blank may just have been forgotten."""
    if isinstance(value, dict) and "text" in value:
        value = value["text"]
    return _texts(value, "references") or (() if "".join(str(value).split()) == "[]" else None)


def _label(value: Any) -> bool | None:
    if (word := str(value).strip().casefold()) and word not in _LABELS:
        raise UsageError(
            f"`correct` must be yes or no, true or false, or 1 or 0, not {word[:40]!r}. "
            "If this column is about something else, add --column correct= to ignore it."
        )
    return _LABELS.get(word)


def _parsed(schema: TypeAdapter[Any], value: Any, field: str) -> Any:
    try:
        if isinstance(value, str):
            value = json.loads(value) if re.match(r'\W*"', value) else ast.literal_eval(value)
        return schema.validate_python(value)
    except ValidationError as error:
        raise UsageError(f"`{field}` is not as the docs have it: {describe(error)}.") from None
    except (SyntaxError, TypeError, ValueError):
        raise UsageError(f"`{field}` must be JSON or a Python literal.") from None
