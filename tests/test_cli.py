import json

import pytest

from conftest import CONTEXT, QUESTION, SMALL_MODEL, write_rows


def test_calibrate_then_score(run, quiz, tmp_path):
    model = ("--model", "openai:test-model")
    summary = run("calibrate", quiz, *model, "--max-error", 0.15, "--store", "store", "--out", "p.json")
    assert "at most 15% of them wrong (90% confidence); unguarded, 25% are wrong" in summary

    given = {"question": "What is in box 5?", "contexts": "In box 5 is item5."}
    rows = [{**given, "id": 9}, {**given, "id": "b", "response": "a cat"}, {**given, "contexts": []}]
    run("score", write_rows(tmp_path / "rows.jsonl", rows), *model, "--profile", "p.json", "--out", "verdicts.jsonl")
    verdicts = [json.loads(line) for line in (tmp_path / "verdicts.jsonl").read_text().splitlines()]
    assert [(v["id"], v["action"], v["response"], v["calibrated"]) for v in verdicts] == [
        (9, "answer", "item5", True),
        ("b", "abstain", "a cat", True),
        (3, "abstain", "item5", False),
    ]


def test_a_failed_run_leaves_an_earlier_result_alone(run, quiz, tmp_path, monkeypatch):
    (tmp_path / "out.jsonl").write_text("earlier")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong")
    assert "API key" in run("score", quiz, "--model", "openai:test-model", "--out", "out.jsonl", status=2)
    assert (tmp_path / "out.jsonl").read_text() == "earlier"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["score", "quiz.jsonl", "--model", "gpt-4o", "--out", "v.jsonl"], "openai:NAME"),
        (["score", "quiz.jsonl", "--model", "openai:m", "--out", "quiz.jsonl"], "overwrite the input"),
        (["score", "missing.jsonl", "--model", "openai:m", "--out", "v.jsonl"], "Cannot read"),
        (["calibrate", "quiz.jsonl", "--model", "openai:m", "--out", "nowhere/p.json"], "Cannot write"),
        (["calibrate", "quiz.jsonl", "--model", "openai:m", "--max-error", "15"], "between 0 and 1"),
        (["demo", "--docs", "."], "Give a question"),
        (["demo", "Who?", "--docs", "."], "Found no text"),
    ],
)
def test_mistakes_are_named_before_any_call(run, quiz, server, arguments, cause):
    assert cause in run(*arguments, status=2)
    assert server.requests == []


def test_the_demo_on_your_own_documents(run, tmp_path):
    (tmp_path / "bonn.md").write_text(f"{CONTEXT}\n\nOther matters.", encoding="utf-8-sig")
    output = run("demo", f"[bold]{QUESTION}\x1b[2J", "--docs", ".", "--model", f"hf:{SMALL_MODEL}")
    assert all(text in output for text in ("Unguarded", "Guarded", "Risk", "Reason", "[bold]Which", "Rhine"))
    assert "\x1b" not in output


def test_the_demo_answers_and_abstains_with_a_shipped_profile(run):
    lines = run("demo", "--model", "hf:HuggingFaceTB/SmolLM2-360M-Instruct").splitlines()
    assert any(line.count("1987") == 2 for line in lines)
    assert any("not in the documents" in line and "I'm not sure." in line for line in lines)
