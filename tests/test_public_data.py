"""Public data sets, by path and by name."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from guardrail import UsageError
from guardrail_calibration import read_rows

SQUAD = {"id": "1", "title": "t", "context": "Eva won.", "question": "Who won?", "answers": {"text": ["Eva"]}}
ANNOTATION = {"unanswerable": False, "extractive_spans": ["Eva"], "yes_no": None, "free_form_answer": ""}
ON_THE_HUB = {
    "squad": ("rajpurkar--squad", "plain_text/validation", SQUAD),
    "squad_v2": ("rajpurkar--squad_v2", "squad_v2/validation", SQUAD),
    "hotpotqa": (
        "hotpotqa--hotpot_qa",
        "distractor/validation",
        {
            "id": "1",
            "question": "Who won?",
            "answer": "Eva",
            "supporting_facts": {"title": ["Race"]},
            "context": {"title": ["Race"], "sentences": [["Eva", " won."]]},
        },
    ),
    "qasper": (
        "allenai--qasper",
        "qasper/validation",
        {
            "id": "1",
            "title": "Race",
            "abstract": "",
            "full_text": {"section_name": [None], "paragraphs": [["Eva won."]]},
            "qas": {"question": ["Who won?"], "question_id": ["1"], "answers": [{"answer": [ANNOTATION]}]},
        },
    ),
    "narrativeqa": (
        "deepmind--narrativeqa",
        "default/validation",
        {
            "document": {"id": "1", "summary": {"text": "Eva won."}},
            "question": {"text": "Who won?"},
            "answers": [{"text": "Eva"}],
        },
    ),
    "ragtruth": (
        "wandb--RAGTruth-processed",
        "default/test",
        {
            "id": "1",
            "task_type": "QA",
            "query": "Who won?",
            "context": "passage 1:Eva won.",
            "output": "Eva",
            "hallucination_labels_processed": {"baseless_info": 0},
        },
    ),
}


@pytest.fixture
def hub_cache(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    return tmp_path


@pytest.mark.parametrize("name", ON_THE_HUB)
def test_by_name_from_the_hubs_cache(hub_cache, name):
    with pytest.raises(UsageError, match=r"Cannot get .* from the Hugging Face hub"):
        read_rows(name)
    repository, folder, record = ON_THE_HUB[name]
    root, commit = hub_cache / f"datasets--{repository}", "0" * 40
    for path in root / "refs/refs/convert", root / "snapshots" / commit / folder:
        path.mkdir(parents=True)
    (root / "refs/refs/convert/parquet").write_text(commit)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([record]), path / "0000.parquet")
    (row,) = read_rows(name)
    assert (row.question, "Eva won." in row.contexts[-1]) == ("Who won?", True)
    assert row.references == ("Eva",) or (row.response, row.correct) == ("Eva", True)


@pytest.mark.parametrize(
    ("path", "rows", "groups"),
    [
        ("squad/dev-v2.0.json", 4570, 483),
        ("hotpotqa/dev_distractor_500.json", 500, 500),
        ("qasper/papers_100.json", 100, 100),
        ("narrativeqa", 1956, 66),
        ("narrativeqa/qaps.csv", 1956, 66),
        ("ragtruth/qa.jsonl", 817, 139),
    ],
)
def test_by_path(public_data, path, rows, groups):
    found = read_rows(public_data / path)
    assert (len(found), len({row.group for row in found}), len({row.id for row in found})) == (rows, groups, rows)
    assert all(row.contexts and (row.references is not None or row.correct is not None) for row in found)


def test_labels_come_through(public_data):
    assert sum(row.references == () for row in read_rows(public_data / "squad/dev-v2.0.json")) == 2381
    assert sum(not row.correct for row in read_rows(public_data / "ragtruth/qa.jsonl")) == 259


def test_the_hubs_layouts_give_what_the_official_ones_do(public_data):
    official = {row.question: row for row in read_rows(public_data / "hotpotqa/dev_distractor_500.json")}
    for row in read_rows(public_data / "layouts/hotpotqa.hf.json"):
        assert (row.contexts, row.references) == (official[row.question].contexts, official[row.question].references)
    entries = json.loads((public_data / "layouts/squad_v2.hf.json").read_text())["data"]
    rows = read_rows(public_data / "layouts/squad_v2.hf.json")
    assert [row.references for row in rows] == [tuple(entry["answers"]["text"]) for entry in entries]
    assert all(
        row.references is not None and len(row.contexts) > 3
        for row in read_rows(public_data / "layouts/qasper.hf.jsonl")
    )
