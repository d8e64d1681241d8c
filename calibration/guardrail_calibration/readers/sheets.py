"""Reading an xlsx workbook as the text that its cells show."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import range_boundaries

from guardrail.errors import UsageError
from guardrail_calibration.readers.columns import Columns
from guardrail_calibration.readers.tables import TITLE_ROWS, Records, header_score, table_records

_PADDED = re.compile(r"(#,##)?(0+)(?:\.(0+))?")
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_WIDEST = 256


def read_workbook(path: Path, columns: Columns) -> Records:
    with path.open("rb") as file, closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
        sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        with_questions = [
            sheet for sheet in sheets if any(header_score(row, columns)[0] for row in islice(_grid(sheet), TITLE_ROWS))
        ]
        if len(with_questions) > 1:
            titles = " and ".join(repr(sheet.title) for sheet in with_questions)
            raise UsageError(f"{path} has questions on the sheets {titles}. Keep one, or hide the others.")
        for sheet in (with_questions or sheets)[:1]:
            yield from table_records(_grid(sheet), columns, str(path))


def _grid(sheet: Any) -> Iterator[list[str]]:
    """A cell that is merged downwards is read in each of its rows."""
    sheet.reset_dimensions()  # some programs record a wrong size, and rows would be lost
    with sheet._get_source() as source:  # a sheet that is streamed does not list them
        merged = [range_boundaries(area.decode()) for area in _MERGED.findall(source.read())]
    from_above = defaultdict(list)
    for left, top, _, bottom in merged:
        assert left and top and bottom
        for number in range(top + 1, bottom + 1):
            from_above[number].append(left - 1)
    above: list[str] = []
    for number, row in enumerate(sheet.iter_rows(), 1):
        # A sheet stores no empty cells at a row's end, and may have notes to the right of its table.
        cells = [_shown(cell.value, cell.number_format or "") if cell.data_type != "e" else "" for cell in row]
        cells = (cells + [""] * _WIDEST)[:_WIDEST]
        for column in from_above.get(number, ()):
            cells[column : column + 1] = above[column : column + 1]
        yield (above := cells)


def _shown(value: Any, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return _date(value, number_format.lower())
    if isinstance(value, datetime.time):
        return f"{value:%H:%M}"
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    value, percent = (value * 100, "%") if "%" in number_format else (value, "")
    currency = "".join(re.findall(r"[$€£¥]", number_format.partition(";")[0].replace("[$", "["))[:1])
    if not (padded := _PADDED.fullmatch(re.sub(r"\[.*?\]|_.|\*.|;.*|[^#0,.Ee]", "", number_format))):
        return f"{currency}{value:.15g}{percent}"
    grouped, digits, decimals = padded.groups("")
    width = len(digits) + len(decimals) + bool(decimals)
    return f"{currency}{value:0{width}{',' if grouped else ''}.{len(decimals)}f}{percent}"


def _date(value: datetime.datetime, number_format: str) -> str:
    """Spelled out where the digits' order could be read two ways."""
    day = f"{value:%B} {value.day}, {value.year}" if "d" in number_format else f"{value:%B %Y}"
    day = f"{value:%Y-%m-%d}" if number_format.startswith("yyyy") and "d" in number_format else day
    return day if value.time() == datetime.time() else f"{day} {value:%H:%M}"
