"""Reading data: SQuAD's own layout, and plain rows as JSON Lines or a JSON list."""

import json
import re
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError, model_validator

from guardrail.errors import UsageError
from guardrail.exchange import Message
from guardrail.schema import describe
from guardrail_calibration.rows import Origin, Row, group_of

MAX_BYTES = 2**30
_NOT_SPACE = re.compile(r"\S")

Texts = Annotated[tuple[str, ...], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class _PlainRow(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    question: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    contexts: Texts
    id: str | int | None = None
    group: str | None = None
    history: tuple[Message, ...] = ()
    references: Texts | None = None
    response: str | None = None
    correct: bool | None = None
    origin: Origin | None = None

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, record: Any) -> Any:
        if not isinstance(record, dict):
            raise ValueError("a row must be an object with `question` and `contexts`")
        if {"action", "risk"} <= record.keys() and "question" not in record:
            raise ValueError("this log has no text; keep one with JsonlSink(..., include_text=True)")
        fields = {name.strip().lower(): value for name, value in record.items() if value is not None}
        if len({name.strip().lower() for name in record}) < len(record):
            raise ValueError("two fields have the same name but for case or spaces")
        return fields


def read_rows(path: str | PathLike[str]) -> list[Row]:
    """Every row of a file. A bad one is reported with its place, before any is used."""
    try:
        if Path(path).stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of 1 GiB. Split it.")
        text = Path(path).read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8 JSON or JSON Lines.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    rows = []
    try:
        for number, (place, record) in enumerate(_records(text), 1):
            try:
                rows.append(_row(_PlainRow.model_validate(record), number))
            except ValidationError as error:
                raise UsageError(f"{path}, {place}: {describe(error)}.") from None
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from None
    except (KeyError, TypeError) as error:
        raise UsageError(f"{path} has `data`, but not in SQuAD's layout ({error!r}).") from None
    if not rows:
        raise UsageError(f"{path} has no rows.")
    return rows


def _row(plain: _PlainRow, number: int) -> Row:
    grouped_by = [plain.group] if plain.group else [text for text in plain.contexts if text.strip()] or [plain.question]
    return Row(**{**dict(plain), "id": number if plain.id is None else plain.id, "group": group_of(grouped_by)})


def _records(text: str) -> Iterator[tuple[str, Any]]:
    for line, value in _values(text):
        if isinstance(value, list):
            yield from ((f"row {number}", record) for number, record in enumerate(value, 1))
        elif isinstance(value, dict) and isinstance(value.get("data"), list) and "question" not in value:
            yield from _squad_records(value["data"])
        else:
            yield f"line {line}", value


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value and the line that it starts on, so that one document and many lines are read alike."""
    decoder = json.JSONDecoder(parse_float=str)  # an answer such as 1.10 stays as typed
    line, previous, end = 1, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line, previous = line + text.count("\n", previous, found.start()), found.start()
        value, end = decoder.raw_decode(text, found.start())
        yield line, value


def _squad_records(articles: list[Any]) -> Iterator[tuple[str, Any]]:
    for paragraph in (paragraph for article in articles for paragraph in article["paragraphs"]):
        for entry in paragraph["qas"]:
            references = [answer["text"] for answer in entry["answers"]]
            record = {"id": entry["id"], "question": entry["question"], "contexts": paragraph["context"]}
            yield f"question {entry['id']}", {**record, "references": references}
