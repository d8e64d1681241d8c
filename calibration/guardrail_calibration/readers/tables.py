"""From a grid of cells to records: find the header, and read what is below it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from guardrail.errors import UsageError
from guardrail_calibration.readers.columns import Columns

Records = Iterator[tuple[str, Any]]

TITLE_ROWS = 30


def header_score(cells: Sequence[str], columns: Columns) -> tuple[int, int]:
    """Whether a row names the question's column, and how many fields it names."""
    fields = set(filter(None, map(columns.field_of, cells)))
    return "question" in fields, len(fields)


def table_records(grid: Iterable[Sequence[str]], columns: Columns, name: str) -> Records:
    rows = ((number, cells) for number, cells in enumerate(grid, 1) if any(cell.strip() for cell in cells))
    head = list(islice(rows, TITLE_ROWS))
    if not head:
        return
    top, header = max(head, key=lambda row: header_score(row[1], columns))
    if not header_score(header, columns)[0]:
        widest = max((cells for _, cells in head[:5]), key=lambda cells: sum(map(bool, cells)))
        raise UsageError(
            f"{name}: {columns.missing('question', header if any(map(columns.field_of, header)) else widest)}"
        )
    if twice := {cell for cell in header if header.count(cell) > 1 and columns.field_of(cell)}:
        raise UsageError(f"{name} has two columns named {twice.pop()!r}. Rename or remove one.")
    for number, cells in chain(head, rows):
        if number > top and cells != header:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise UsageError(
                    f"{name}, row {number}: it has more cells than the header. Quote text that holds a separator."
                )
            if any(columns.field_of(column) in ("question", "contexts") for column in header[len(cells) :]):
                raise UsageError(f"{name}, row {number}: it has fewer cells than the header.")
            yield (
                f"row {number}",
                {column: cell.strip() or None for column, cell in zip(header, cells, strict=False) if column.strip()},
            )
