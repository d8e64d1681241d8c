"""Which column holds which field of a plain row."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from guardrail.errors import UsageError

_USUAL_NAMES = {
    "question": "question questions user_input query input",
    "contexts": "contexts context retrieved_contexts retrieved_context retrieval_context passages documents",
    "references": "references reference ground_truth ground_truths reference_answer reference_answers gold_answer "
    "gold_answers expected_answer expected_output correct_answer answers",
    "response": "response actual_output generated_answer model_answer prediction",
    "correct": "correct is_correct label",
    "id": "id",
    "group": "group",
    "history": "history chat_history",
    "origin": "origin",
}


def _key(name: object) -> str:
    return re.sub(r"[\W_]+", "", str(name)).casefold()


_FIELDS = {_key(name): field for field, names in _USUAL_NAMES.items() for name in names.split()}
_EITHER = "answer"  # the model's in RAGAS's old files, and the right one in most others


class Columns:
    def __init__(self, chosen: Mapping[str, str]) -> None:
        if unknown := [field for field in chosen if _key(field) not in _FIELDS]:
            raise UsageError(
                f"A row has no field {unknown[0]!r}. Map a column as FIELD=COLUMN, "
                f"where FIELD is one of: {', '.join(list(_USUAL_NAMES)[:-1])}."
            )
        self._chosen = {_FIELDS[_key(field)]: column for field, column in chosen.items()}
        usual = {key: field for key, field in {**_FIELDS, _EITHER: _EITHER}.items() if field not in self._chosen}
        self._fields = usual | {_key(column): field for field, column in self._chosen.items() if column}
        self._mapping = lru_cache(64)(self._map)

    def field_of(self, column: str) -> str | None:
        return self._fields.get(_key(column)) if len(column) < 200 else None

    def fields(self, record: Any) -> dict[str, Any]:
        if not isinstance(record, dict):
            raise UsageError("a row must be an object with `question` and `contexts`.")
        return {field: record[column] for field, column in self._mapping(tuple(record)).items()}

    def missing(self, field: str, present: Iterable[str]) -> str:
        wanted = f"named {self._chosen[field]!r}" if field in self._chosen else f"for the {field}"
        names = ", ".join(repr(name[:40]) for name in present if name)
        return f"there is no column {wanted} among {names}. Name it with --column {field}=COLUMN."

    def _map(self, columns: tuple[str, ...]) -> dict[str, str]:
        mapping: dict[str, str] = {}
        for column in columns:
            if (field := self.field_of(column)) and mapping.setdefault(field, column) != column:
                raise UsageError(
                    f"the columns {mapping[field]!r} and {column!r} could both be the {field}. "
                    f"Choose with --column {field}=COLUMN."
                )
        if "question" not in mapping and {"action", "risk"} <= set(columns):
            raise UsageError("this log has no text. Keep one with JsonlSink(..., include_text=True).")
        if absent := [
            field for field in ("question", *self._chosen) if field not in mapping and self._chosen.get(field) != ""
        ]:
            raise UsageError(self.missing(absent[0], columns))
        if either := mapping.pop(_EITHER, None):
            known = mapping.keys() | self._chosen.keys()
            if not known & {"references", "response", "correct"}:
                raise UsageError(
                    f"the column {either!r} could hold the right answers or a model's. "
                    f"Say which: --column references={either} or --column response={either}."
                )
            mapping.setdefault("references" if "response" in known else "response", either)
        return mapping
