"""Reading an xlsx workbook as the text that its cells show."""

import datetime
import re
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from guardrail.errors import UsageError
from guardrail_calibration.readers.columns import Columns
from guardrail_calibration.readers.tables import TITLE_ROWS, Records, header_score, table_records

_NUMBER_FORMAT = re.compile(r'"?([$€£]?)"?(#,##)?(0+)(?:\.(0+))?(%?)')


def read_workbook(path: Path, columns: Columns) -> Records:
    import openpyxl

    with path.open("rb") as file, closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        with_questions = [
            sheet for sheet in sheets if any(header_score(row, columns)[0] for row in islice(_grid(sheet), TITLE_ROWS))
        ]
        if len(with_questions) > 1:
            titles = " and ".join(repr(sheet.title) for sheet in with_questions)
            raise UsageError(f"{path} has questions on the sheets {titles}. Keep one, or hide the others.")
        for sheet in (with_questions or sheets)[:1]:
            yield from table_records(_padded(_grid(sheet)), columns, str(path))


def _grid(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs record a wrong size, and rows would be lost
    return ([_shown(cell.value, cell.number_format or "") for cell in row] for row in sheet.iter_rows())


def _padded(grid: Iterator[list[str]]) -> Iterator[list[str]]:
    """A sheet stores no empty cells at a row's end, and may have notes to the right of its table."""
    for cells in grid:
        yield (cells + [""] * 256)[:256]


def _shown(value: Any, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return f"{value:%B} {value.day}, {value.year}" + (f" {value:%H:%M}" if value.time() != datetime.time() else "")
    if isinstance(value, datetime.time):
        return f"{value:%H:%M}"
    if isinstance(value, int | float) and (format := _NUMBER_FORMAT.match(number_format)):
        currency, grouped, digits, decimals, percent = format.groups("")
        width = len(digits) + len(decimals) + bool(decimals)
        return f"{currency}{value * (100 if percent else 1):0{width}{',' if grouped else ''}.{len(decimals)}f}{percent}"
    return "" if value is None else f"{value:.15g}" if isinstance(value, float) else str(value)
