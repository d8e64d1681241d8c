"""The peers' benchmark, with the peers themselves. It installs each in an environment of its own."""

import pytest

from benchmarks import scores
from conftest import ROOT, SMALL_MODEL, run_benchmark, write_rows
from guardrail import Profile


def test_each_library_scores_a_row_alike_whether_or_not_it_is_timed(tmp_path):
    row = {
        "question": "When was the town founded?",
        "contexts": "The town was founded in 1801.",
        "references": ["1801"],
    }
    data = write_rows(tmp_path / "rows.jsonl", [{**row, "id": number, "group": number} for number in range(20)])
    options = f"--model=hf:{SMALL_MODEL}", "--nli=cross-encoder/nli-deberta-v3-small", "--limit=2", "--timed=1"
    run_benchmark("peers", *options, "--data", data, "--results", tmp_path, "--environments", ROOT / ".venv/peers")

    lines = scores.load(tmp_path / "peers/SmolLM2-135M-Instruct/scores.csv")
    timed, untimed = (lines[lines.seconds.notna() == was_timed].dropna(subset="scorer") for was_timed in (True, False))
    assert set(timed.library) == {"guardrail", "UQLM", "LM-Polygraph", "TruthTorchLM"}
    assert list(untimed.uncertainty) == pytest.approx(list(timed.uncertainty), abs=1e-3, nan_ok=True)
    assert lines[lines.library == "guardrail"].correct.all()

    tokens = lines.groupby(["library", "setup"]).tokens.mean()
    assert tokens["LM-Polygraph", "10 samples"] > 10 * tokens["transformers", "plain generate"]
    run_benchmark("redraw", "--results", tmp_path, "--out", tmp_path)
    assert "| 135M | UQLM | 5 samples | exact_match |" in (tmp_path / "comparison.md").read_text()


def test_detection_fits_profiles_and_scores_final_rows(tmp_path):
    def towns(name, numbers):
        rows = [
            {
                "id": number,
                "question": "When was the town founded?",
                "contexts": f"The town was founded in {1800 + number}.",
                "references": [str(1800 + number if number % 2 else 1492)],
            }
            for number in numbers
        ]
        return f"--data={name}={write_rows(tmp_path / f'{name}.jsonl', rows)}"

    def marked(number):
        told, made_up = f"It opened in {1900 + number}. It has a garden.", " Pirates built it."
        spans = [{"start": len(told), "end": len(told + made_up)}]
        responses = [
            {"model": "a", "response": told, "labels": []},
            {"model": "b", "response": told + made_up, "labels": spans},
        ]
        return {
            "source_id": number,
            "source": {"question": f"What is {number}?", "passages": told},
            "responses": responses,
        }

    data = towns("squad1", range(40)), towns("narrativeqa", range(100, 130))
    ragtruth = f"--data=ragtruth={write_rows(tmp_path / 'qa.jsonl', map(marked, range(12)))}"
    options = f"--small=hf:{SMALL_MODEL}", f"--large=hf:{SMALL_MODEL}", "--limit=10", "--final-limit=4"
    folders = "--results", tmp_path, "--profiles", tmp_path, "--environments", ROOT / ".venv/peers"
    run_benchmark("detection", *data, ragtruth, *options, *folders)

    cells = scores.load(tmp_path / "detection/cells.csv")
    assert cells.guard.between(0, 1).all()
    assert not set(cells[cells.part == "final"].group) & set(
        Profile.load(tmp_path / "generic.json").fitted_with.fit_groups
    )
    run_benchmark("redraw", "--results", tmp_path, "--out", tmp_path)
    assert "| UQLM, cosine similarity |" in (tmp_path / "detection.md").read_text()
