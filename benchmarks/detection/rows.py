"""The rows of each data set, with the answers that are to be judged and where those are marked as wrong."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.data import a_few_of_each_group, questions
from guardrail_calibration import read_rows
from guardrail_calibration.rows import Part, Row, final_sample, group_of, in_part, shuffled_groups

Marks = dict[str, list[tuple[int, int]]]
"""By a row's id, the spans of its response that are wrong."""

WRITTEN = sorted((Path(__file__).parent / "written").glob("*.jsonl"))


def cell_rows(source: str, part: Part, limit: int, one_a_group: bool) -> list[Row]:
    if part == "final" and one_a_group:
        return final_sample(questions(source))[:limit]
    return a_few_of_each_group(source, limit, part)


def ragtruth(source: str, part: Part, limit: int) -> tuple[list[Row], Marks]:
    """All the answers to up to `limit` questions."""
    marks = {
        f"{record['source_id']}/{answer['model']}": [(label["start"], label["end"]) for label in answer["labels"]]
        for record in _records(Path(source))
        for answer in record["responses"]
    }
    return [row for group in shuffled_groups(in_part(read_rows(source), part))[:limit] for row in group], marks


def written_paragraphs(limit: int) -> tuple[list[Row], Marks]:
    """Each faithful paragraph, and its copies with one wrong sentence. An id ends in the kind of error."""
    rows: list[Row] = []
    marks: Marks = {}
    for record in _written(limit):
        for at, edit in enumerate([None, *record["edits"]]):
            said, name = list(record["sentences"]), f"{record['id']}/{at}/{edit['kind'] if edit else 'faithful'}"
            marks[name] = []
            if edit:
                said[edit["at"]], start = edit["sentence"], len(" ".join([*said[: edit["at"]], ""]))
                marks[name] = [(start, start + len(edit["sentence"]))]
            rows.append(_row(record, name, record["question"], " ".join(said), not edit))
    return rows, marks


def written_phrases(limit: int) -> list[Row]:
    return [
        _row(record, f"{record['id']}/{at}/{kind}", asked["question"], asked[kind], kind == "right")
        for record in _written(limit)
        for at, asked in enumerate(record["short"])
        for kind in ("right", "wrong")
    ]


def in_other_languages(squad: str, german: str, chinese: str, limit: int) -> dict[str, list[Row]]:
    """XQuAD's questions whose English paragraph is final. Over English text, an answer in either language is right."""
    english = {row.id: row for row in in_part(questions(squad), "final")}
    de, zh = ({row.id: row for row in questions(source)} for source in (german, chinese))
    chosen = [row for group in shuffled_groups(english[name] for name in de if name in english) for row in group][
        :limit
    ]
    crossed = [
        replace(row, question=de[row.id].question, references=(*(row.references or ()), *(de[row.id].references or ())))
        for row in chosen
    ]
    return {
        "German": [de[row.id] for row in chosen],
        "Chinese": [zh[row.id] for row in chosen],
        "German over English": crossed,
    }


def _written(limit: int) -> Iterator[Any]:
    return (record for path in WRITTEN for record in _records(path)[:limit])


def _records(path: Path) -> list[Any]:
    with path.open(encoding="utf-8-sig") as file:
        return [json.loads(line) for line in file if line.strip()]


def _row(record: Any, name: str, question: str, response: str, correct: bool) -> Row:
    contexts, group = tuple(record["contexts"]), group_of([record["id"]])
    return Row(question=question, contexts=contexts, id=name, group=group, response=response, correct=correct)
