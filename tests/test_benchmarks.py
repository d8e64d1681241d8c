"""Each benchmark runs, on a few rows."""

import csv

from conftest import ROOT, run_python

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


def test_profiles(squad, tmp_path):
    profile, out = ROOT / "guardrail/shipped/SmolLM2-360M-Instruct.json", tmp_path / "scores.csv"
    result = run_python(
        ROOT / "benchmarks/profiles.py", squad, f"hf:{MODEL}", profile, out, "--limit=3", f"--store={tmp_path}"
    )
    assert result.stdout.startswith("3 rows"), result.stderr
    with out.open() as file:
        assert [0 < float(row["risk"]) <= 1 for row in csv.DictReader(file)] == [True] * 3


def test_speed(squad):
    result = run_python(ROOT / "benchmarks/speed.py", squad, "--model", MODEL, "--rows=1")
    assert "| `guard()`, 10 samples |" in result.stdout, result.stderr
