"""From a file in any format to its records, each with its place."""

import csv
import json
import re
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from guardrail.errors import UsageError
from guardrail_calibration.readers.columns import Columns
from guardrail_calibration.readers.tables import TITLE_ROWS, Records, header_score, table_records

MAX_BYTES = 2**30

_NOT_SPACE = re.compile(r"\S")
_DELIMITERS = ",;\t|"
_JSON = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None)  # an answer such as 1.10 stays as typed


def read_records(path: Path, columns: Columns) -> Records:
    """The format is told by the content where it can be, since names mislead."""
    try:
        if path.exists() and not path.is_file():
            raise UsageError(f"Cannot read {path}: it is not a regular file.")
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over the limit of 1 GiB. Split it.")
        with path.open("rb") as file:
            start = file.read(4)
        if start == b"PAR1":
            yield from _parquet(path)
        elif start == b"PK\x03\x04":
            yield from _workbook(path, columns)
        else:
            with path.open(encoding=json.detect_encoding(start), newline="") as text:
                yield from _text(path, text, columns)
    except UnicodeError:
        raise UsageError(f'{path} is not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8" or as xlsx.') from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror or error}.") from None


def _parquet(path: Path) -> Records:
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(batch_size=256)
        for number, record in enumerate((record for batch in batches for record in batch.to_pylist()), 1):
            yield f"row {number}", record
    except pyarrow.ArrowException as error:
        raise UsageError(f"{path} is not a whole Parquet file: {error}") from None


def _workbook(path: Path, columns: Columns) -> Records:
    from guardrail_calibration.readers.sheets import read_workbook

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise UsageError(f"{path} unpacks to more than the limit of 1 GiB. Split it.")
        yield from read_workbook(path, columns)
    except (zipfile.BadZipFile, KeyError, SyntaxError):
        raise UsageError(f"{path} is not a whole xlsx file. Save it again as xlsx or CSV.") from None


def _text(path: Path, text: TextIO, columns: Columns) -> Records:
    head = list(islice(text, TITLE_ROWS))
    if path.suffix.lower() in (".json", ".jsonl") or re.match(r"\s*(\{|\[\s*[{\[\]])", "".join(head)):
        for line, value in _json_values(path, chain(head, text)):
            items = enumerate(value, 1) if isinstance(value, list) else ()
            yield from ((f"row {number}", item) for number, item in items) if items else [(f"line {line}", value)]
        return
    csv.field_size_limit(MAX_BYTES)
    trials = {
        mark: [(header_score(row, columns), len(row)) for row in csv.reader(head, delimiter=mark)]
        for mark in _DELIMITERS
    }
    delimiter = max(trials, key=lambda mark: sorted(trials[mark])[-1:])
    reader = csv.reader(chain(head, text), delimiter=delimiter, strict=True, skipinitialspace=True)
    done = 0

    def rows() -> Iterator[list[str]]:
        nonlocal done
        for row in reader:
            done += 1
            yield row

    try:
        yield from table_records(rows(), columns, str(path))
    except csv.Error as error:
        raise UsageError(
            f"{path}, row {done + 1}: its quotes do not match ({error}). "
            'A cell that starts with a quote must be quoted whole, with "" for each quote inside.'
        ) from None


def _json_values(path: Path, lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Each value and the line that it starts on: line by line while each is whole, and then all the rest at once."""
    for number, line in enumerate(lines, 1):
        try:
            yield from [(number, _JSON.decode(line))] if line.strip() else []
        except json.JSONDecodeError:
            text, end, start = line + "".join(lines), 0, 0
            first = number
            while found := _NOT_SPACE.search(text, end):
                number, start = number + text.count("\n", start, found.start()), found.start()
                try:
                    value, end = _JSON.raw_decode(text, start)
                except json.JSONDecodeError as error:
                    raise UsageError(
                        f"{path}, line {first + error.lineno - 1}: not valid JSON ({error.msg})."
                    ) from None
                yield number, value
