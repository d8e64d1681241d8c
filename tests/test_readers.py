import json
import unicodedata

import pytest

from guardrail import UsageError
from guardrail_calibration import read_rows
from guardrail_calibration.labels import is_correct

ROWS = [
    {"id": 7, "question": "Wo fließt er?", "contexts": ["Durch\u2028Köln."], "references": ["007"]},
    {"question": "How much?", "contexts": "1.10 euros", "references": [], "group": "prices"},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "rows").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_rows(tmp_path / "rows")

    return read


def test_plain_rows(read):
    first, second = read(LINES)
    assert (first.id, first.contexts, first.references) == (7, ("Durch\u2028Köln.",), ("007",))
    assert (second.id, second.contexts, second.references) == (2, ("1.10 euros",), ())


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + LINES,
        LINES.replace("\n", "\r\n\r\n"),
        LINES.strip(),
        LINES.encode("utf-16"),
        LINES.replace('"question"', '"Question "'),
        LINES.replace('["007"]', '"007", "response": null, "notes": 1'),
        json.dumps(ROWS, indent=2),
    ],
)
def test_files_as_people_save_them(read, content):
    assert read(content) == read(LINES)


def test_numbers_history_and_labels(read):
    (row,) = read(
        '{"question": "And?", "contexts": [], "references": [1.10, 1911], "response": 5, "correct": "yes",'
        ' "history": [{"role": "user", "content": "Hi"}]}'
    )
    assert (row.references, row.response, row.correct, row.history) == (("1.10", "1911"), "5", True, (("user", "Hi"),))


def test_squads_layout_groups_by_paragraph(read):
    questions = [
        {"id": "a", "question": "Who?", "answers": [{"text": "Eva"}]},
        {"id": "b", "question": "Why?", "answers": []},
    ]
    first, second = read(json.dumps({"data": [{"paragraphs": [{"context": "Eva won.", "qas": questions}]}]}))
    assert (first.id, first.references, second.references, first.group) == ("a", ("Eva",), (), second.group)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        (LINES + "\n{oops}", "line 4: not valid JSON"),
        (LINES + '{"question": "Who?"}', "line 3: it has no `contexts`"),
        ('[{"question": " ", "contexts": "x"}]', "row 1: `question`"),
        ('{"question": "a", "Question": "b", "contexts": "x"}', "could both be the question"),
        ('{"data": [{"title": "x"}]}', "SQuAD's layout"),
        (LINES.replace("\u2028", "").encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_reported_with_its_place(read, content, cause):
    with pytest.raises(UsageError, match=cause):
        read(content)


def test_decomposed_accents_change_neither_group_nor_label(read):
    row = '{"question": "Wo?", "contexts": "In Köln.", "references": "Köln"}'
    (clean,), (decomposed,) = read(row), read(unicodedata.normalize("NFD", row))
    assert decomposed.group == clean.group
    assert is_correct(decomposed, "Köln")
