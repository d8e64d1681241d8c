"""Spreadsheets and data frames, as people save them."""

import csv
import datetime
import io
import json
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import UsageError
from guardrail_calibration import read_rows

HEADER = ["question", "contexts", "references", "response", "correct"]
CELLS = [
    ["Who, or what?", 'It says "Köln";\nand more.', "NA", "NA", "yes"],
    ["Which agent?", "['It is 007.', \"He's British.\"]", "007", "7", "no"],
    ["How much?", "[1] It is 1.10.", '["1.10", "€1.10"]', "1.10", "yes"],
    ["And Ulm?", "", "[]", "None", "no"],
]
EXPECTED = [
    ("Who, or what?", ('It says "Köln";\nand more.',), ("NA",), "NA", True),
    ("Which agent?", ("It is 007.", "He's British."), ("007",), "7", False),
    ("How much?", ("[1] It is 1.10.",), ("1.10", "€1.10"), "1.10", True),
    ("And Ulm?", (), (), "None", False),
]


def text(grid, encoding="utf-8", **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(grid)
    return file.getvalue().encode(encoding)


def xlsx(*grids, formats=(), merged=()):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.remove(workbook.active)
    for grid in grids:
        sheet = workbook.create_sheet()
        for row in grid:
            sheet.append([cell if cell != "" else None for cell in row])
    for cell, format in formats:
        sheet[cell].number_format = format
    for area in merged:
        sheet.merge_cells(area)
    workbook.save(file)
    return file.getvalue()


def parquet(records):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file)
    return file.getvalue()


def read(content, columns=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows").write_bytes(content)
        rows = read_rows(Path(folder, "rows"), columns, **options)
    return [(row.question, row.contexts, row.references, row.response, row.correct) for row in rows]


def labelled(yes, no):
    return [HEADER, *([*row[:-1], yes if row[-1] == "yes" else no] for row in CELLS)]


FORMATS = {
    "CSV": text,
    "CSV with a byte-order mark": lambda grid: text(grid, "utf-8-sig"),
    "semicolons": lambda grid: text(grid, delimiter=";"),
    "all quoted": lambda grid: text(grid, quoting=csv.QUOTE_ALL, lineterminator="\n"),
    "TSV": lambda grid: text(grid, delimiter="\t"),
    "Unicode text": lambda grid: text(grid, "utf-16", delimiter="\t"),
    "xlsx": xlsx,
    "xlsx after a cover sheet": lambda grid: xlsx([["Read me"]], grid),
}
RECORD_FORMATS = {
    "JSON": lambda records: json.dumps(records, indent=1).encode("utf-8-sig"),
    "JSON Lines": lambda records: "\r\n\r\n".join(map(json.dumps, records)).encode(),
    "JSON by column": lambda records: json.dumps(
        {name: [row[name] for row in records] for name in records[0]}
    ).encode(),
    "Parquet": parquet,
}
RENAMED = {
    "clean": [HEADER, *CELLS],
    "other case": [[f" {name.upper()} " for name in HEADER], *CELLS],
    "RAGAS, new": [["user_input", "retrieved_contexts", "reference", "response", "Is Correct"], *CELLS],
    "RAGAS, old": [["question", "contexts", "ground_truths", "answer", "label"], *CELLS],
    "TRUE": labelled("TRUE", "FALSE"),
    "booleans": labelled(True, False),
    "1": labelled(1, 0),
    "1.0": labelled(1.0, 0.0),
}
REARRANGED = {
    "a title": [["Support questions, spring; by team"], [], ["Question", ""], HEADER, *CELLS],
    "empty rows": [[""] * 5, HEADER, [], *CELLS[:2], [" "] * 5, *CELLS[2:], [""] * 5],
    "an index and notes": [["", *HEADER, "notes"], *([index, *row, ""] for index, row in enumerate(CELLS))],
    "two files joined": [HEADER, *CELLS[:2], HEADER, *CELLS[2:]],
}


@pytest.mark.parametrize("form", [*RENAMED, *REARRANGED])
@pytest.mark.parametrize("format", FORMATS)
def test_every_table_gives_the_clean_files_rows(format, form):
    assert read(FORMATS[format]({**RENAMED, **REARRANGED}[form])) == EXPECTED


@pytest.mark.parametrize("form", RENAMED)
@pytest.mark.parametrize("format", RECORD_FORMATS)
def test_every_file_of_records_does(format, form):
    header, *rows = RENAMED[form]
    assert read(RECORD_FORMATS[format]([dict(zip(header, row, strict=True)) for row in rows])) == EXPECTED


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1).filter(str.strip), max_size=3)
)
def test_a_list_comes_back_however_it_was_written(texts):
    for cell in repr(texts), json.dumps(texts), str(np.array(texts)):
        assert read(text([["question", "contexts"], ["Who?", cell]]))[0][1] == tuple(texts)


def test_a_cell_is_read_as_the_sheet_shows_it():
    values = [7, 1.1, 0.25, 12500, 1874, 0.1 + 0.2, datetime.date(2024, 3, 15), True, 1.25, 0.000012]
    formats = [("C2", "000"), ("C3", "0.00"), ("C4", "0%"), ("C5", '"$"#,##0'), ("C8", "dd/mm/yy")]
    formats += [("C10", "0.0#"), ("C11", "0.00E+00")]
    rows = read(xlsx([HEADER[:3], *(["What?", "x", value] for value in values)], formats=formats))
    assert [row[2][0] for row in rows] == [
        "007",
        "1.10",
        "25%",
        "$12,500",
        "1874",
        "0.3",
        "March 15, 2024",
        "TRUE",
        "1.25",
        "1.2e-05",
    ]


def test_a_merged_cell_belongs_to_each_of_its_rows():
    rows = read(xlsx([HEADER[:2], ["Who?", "Eva won."], ["When?"], ["Why?"]], merged=["B2:B3"]))
    assert [row[1] for row in rows] == [("Eva won.",), ("Eva won.",), ()]


def test_columns_by_choice_and_questions_alone():
    content = text([["Frage", "answer", "question"], ["Wer?", "Eva", "Q1"]])
    chosen = {"question": "frage", "references": "answer"}
    assert read(content, chosen, needs_contexts=False) == [("Wer?", (), ("Eva",), None, None)]
    assert read(b"question\nWho?\n", needs_contexts=False) == [("Who?", (), None, None, None)]


@pytest.mark.parametrize(
    ("content", "columns", "cause"),
    [
        (b"question,context,answer\na,b,c", None, "'answer' could hold the right answers or a model's"),
        (b"question,query,context\na,b,c", None, "'question' and 'query' could both be"),
        (b"question,context,context\na,b,c", None, "two columns named 'context'"),
        (b"Frage;Kontext\na;b", None, "no column for the question among 'Frage', 'Kontext'"),
        (b"question,context\na,b", {"references": "gold"}, "no column named 'gold'"),
        (b"question,context\na,b", {"gold": "context"}, "no field 'gold'"),
        (b"question,reference\na,b", None, "row 2: it has no `contexts`.*--chain"),
        (b"Title\n\nquestion,context\na,b\n,c", None, "row 5: `question` is empty"),
        (b"question,context\na,b\nWho, then?,c", None, "row 3: it has more cells"),
        (b"question,context\na,b\nTotal: 1", None, "row 3: it has fewer cells"),
        (b'question,context\na,b\nc,"d\ne,f', None, "row 3: its quotes"),
        (b"question,context,response,correct\na,b,c,maybe", None, "row 2: `correct` must be yes or no"),
        (b"question,context\na,\"['cut', 'sho\"", None, "row 2: `contexts` starts as a list"),
        (xlsx([HEADER, *CELLS], [HEADER, *CELLS]), None, "questions on the sheets"),
        (xlsx([HEADER, *CELLS])[:500], None, "not a whole xlsx"),
        (parquet([{"question": "a"}])[:-20], None, "not a whole Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_ambiguous_or_broken_is_named(content, columns, cause):
    with pytest.raises(UsageError, match=cause):
        read(content, columns)
