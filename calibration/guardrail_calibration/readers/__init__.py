"""Reading data: a file's records, then a data set's layout, then the columns of a plain row."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path

from guardrail.errors import UsageError
from guardrail_calibration.readers import hub
from guardrail_calibration.readers.columns import Columns
from guardrail_calibration.readers.formats import read_records
from guardrail_calibration.readers.layouts import plain_records
from guardrail_calibration.readers.plain import to_row
from guardrail_calibration.rows import Row

Source = str | PathLike[str]


def read_rows(source: Source, columns: Mapping[str, str] | None = None, *, needs_contexts: bool = True) -> list[Row]:
    """Every row of a file, or of a public data set by its name. A bad one is reported with its place.

    Args:
        columns: For a field of a plain row, the column that holds it, where that has none of the usual names.
        needs_contexts: False for questions whose contexts a chain will retrieve.
    """
    return list(iter_rows(source, columns, needs_contexts=needs_contexts))


def iter_rows(
    source: Source, columns: Mapping[str, str] | None = None, *, needs_contexts: bool = True
) -> Iterator[Row]:
    names, count = Columns(columns or {}), 0
    for path in _files(source):
        for place, record in plain_records(read_records(path, names), path):
            count += 1
            try:
                yield to_row(names.fields(record), count, place, needs_contexts)
            except UsageError as error:
                raise UsageError(f"{path}, {place}: {error}") from None
    if not count:
        raise UsageError(f"{source} has no rows.")


def _files(source: Source) -> list[Path]:
    path = Path(source)
    if (path / "qaps.csv").is_file():  # NarrativeQA's folder
        return [path / "qaps.csv"]
    if str(source).lower() in hub.NAMES and not path.is_file():
        return hub.download(str(source).lower())
    return [path]
