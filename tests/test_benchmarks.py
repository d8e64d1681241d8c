"""Each benchmark runs, on a few rows."""

from conftest import SMALL_MODEL
from conftest import run_benchmark as run


def test_speed(squad):
    small = "--lengths=20:1", "--paragraph-tokens=3", "--batch-rows=1"
    report = run("speed", squad, "--model", SMALL_MODEL, *small, "--no-peers")
    assert all(f"| {name} |" in report for name in ("Default, the middleware", "`calibrate`", "Answer and 10 samples"))


def test_overhead(squad):
    assert "| The middleware |" in run("overhead", squad, "--rows=1")


def test_load():
    report = run("load", "--requests=100", "--at-once=20", "--timeout=6")
    assert "100 with their own verdict" in report
    assert " 0 passed unchecked, 0 passed against their samples" in report


def test_labels():
    assert "| 1,000 | " in run("labels", "--runs=5")


def test_claims(public_data):
    assert "invented_names: " in run("claims", public_data / "ragtruth/qa.jsonl")


def test_scale(squad):
    assert "50 rows: " in run("scale", squad, 50)
