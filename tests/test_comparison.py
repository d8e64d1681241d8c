"""The benchmarks of the two papers and of the peers."""

import itertools
import math
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from benchmarks import scores
from benchmarks.data import a_few_of_each_group, with_whole_stories
from benchmarks.missing_context.run import Run, loess, quadratic_r2
from benchmarks.page import bootstrap
from benchmarks.quality import METRICS, metrics
from benchmarks.redraw import DOCS, PAGES
from benchmarks.selective.comparing import Comparer
from benchmarks.selective.methods import METHODS
from benchmarks.selective.sar import sar
from benchmarks.selective.semantic_entropy import semantic_entropy
from conftest import SMALL_MODEL, run_benchmark, write_rows
from guardrail import UsageError
from guardrail.model import Completion
from guardrail_calibration import auroc
from guardrail_calibration.rows import in_part
from guardrail_calibration.store import Store

NLI = "cross-encoder/nli-deberta-v3-small"
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"


def boxes(path, numbers, reference=lambda box: f"item{box}"):
    rows = [
        {
            "id": box,
            "question": f"What is in box {box}?",
            "contexts": f"The label is long gone from box {box}, but we know that it holds item{box}.",
            "references": [reference(box)],
        }
        for box in numbers
    ]
    return write_rows(path, rows)


def redrawn(results, page="comparison.md"):
    run_benchmark("redraw", "--results", results, "--out", results)
    return (results / page).read_text()


def sampled(question, *samples):
    return SimpleNamespace(row=SimpleNamespace(question=question), samples=[Completion(*one) for one in samples])


def test_the_page_shows_the_committed_scores(tmp_path):
    run_benchmark("redraw", "--out", tmp_path)
    assert [(tmp_path / page.name).read_text() for page in PAGES] == [page.read_text() for page in PAGES]
    shown = set(re.findall(r"\(plots/(.+?)\)", (DOCS / "comparison.md").read_text()))
    assert {plot.name for plot in (tmp_path / "plots").iterdir()} == shown


def test_missing_context_with_a_model_that_knows_only_what_it_reads(server, tmp_path):
    guesses = itertools.count()
    server.most_choices = 10
    server.reply = lambda body: (re.findall(r"item\d+", body["messages"][-1]["content"]) or [f"guess{next(guesses)}"])[
        0
    ]
    command = "--model=openai:reader", "--data", boxes(tmp_path / "rows.jsonl", range(12)), "--results", tmp_path
    run_benchmark("missing_context", *command, "--limit=5", "--further=0", "--samples=4")
    assert len(server.requests) == 5 * 5 * 4  # each sample is a call of its own
    run_benchmark("missing_context", *command, "--limit=5", "--further=2", "--samples=4")
    assert len(server.requests) == (5 * 5 + 2 * 5) * 4

    saved = tmp_path / "missing_context/reader.csv"
    run, quantities = Run("", scores.load(saved)), ["accuracy", "confidence", "entropy", "resolution_ratio"]
    np.testing.assert_allclose(run.at(1)[quantities], [[1, 1, 0, 1]] * 5)
    np.testing.assert_allclose(run.at(0.5)[quantities], [[0, 0.25, math.log(4), 0]] * 5, atol=1e-4)
    np.testing.assert_allclose(run.at(0, "irrelevant")[quantities], [[0, 1, 0, 1]] * 2)
    assert "box" not in saved.read_text()
    assert "| Context-sensitive (CS) | 148 (37%) | 5 (100%) |" in redrawn(tmp_path)


def test_a_judge_labels_and_declining_counts_as_the_paper_counts_it(server, tmp_path):
    server.reply = lambda body: {"judge": "CORRECT", "shy": "I don't know."}.get(body["model"], "something else")
    data = "--data", boxes(tmp_path / "rows.jsonl", range(6)), "--results", tmp_path, "--limit=1", "--samples=2"
    for model in "shy", "bold":
        run_benchmark("missing_context", f"--model=openai:{model}", "--judge=openai:judge", *data)
    shy, bold = (scores.load(tmp_path / f"missing_context/{model}.csv") for model in ("shy", "bold"))
    assert (shy[["accuracy", "declined", "confidence", "entropy"]] == [0, 1, 1, 0]).all(axis=None)
    assert (bold[["accuracy", "declined"]] == [1, 0]).all(axis=None)


def test_regimes():
    rows = {  # accuracy and entropy with no context, then with all of it
        "memorized": (1, 0, 1, 0),
        "biased": (0, 0, 1, 0),
        "sensitive": (0.4, 1.2, 1, 0),
        "helped a little": (0.5, 1.2, 1, 0),
        "still unsure": (0.3, 1.2, 0.9, 0.3),
    }
    lines = [(name, "truncated", alpha, *own[2 * alpha :][:2]) for name, own in rows.items() for alpha in (0, 1)]
    run = Run("", pd.DataFrame(lines, columns=["id", "kind", "alpha", "accuracy", "entropy"]))
    assert {regime: list(holds.index[holds]) for regime, holds in run.regimes.items()} == {
        "Memorized": ["memorized"],
        "Biased": ["biased"],
        "Uncertain": ["sensitive", "helped a little"],
        "Other": ["still unsure"],
    }
    assert set(run.subsets["CS"].id) == {"sensitive"}


def test_the_curves_recover_what_made_the_points():
    x = np.repeat([0.1, 0.4, 0.7, 1.0], [2, 2, 2, 30])
    assert quadratic_r2(x, 3 * x**2 - x) == pytest.approx(1)
    assert quadratic_r2([0, 0, 1, 1], [0, 1, 0, 1]) == pytest.approx(0)
    np.testing.assert_allclose(loess(x, 1 - x / 2, np.array([0.25, 0.4, 1])), [0.875, 0.8, 0.5])


def test_selective_answering_scores_every_row_by_every_method(tmp_path):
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
        return f"{name}={write_rows(tmp_path / f'{name}.jsonl', rows)}"

    too_long = write_rows(tmp_path / "long.jsonl", [{"question": "Why?", "contexts": "So. " * 9000, "references": []}])
    data = "--data", towns("old", range(30)), "--test-data", towns("new", range(100, 104)), "--test-data", too_long
    run_benchmark("selective", f"--model=hf:{SMALL_MODEL}", *data, "--limit=16", "--samples=2", "--results", tmp_path)
    old, new = (scores.load(tmp_path / f"selective/SmolLM2-135M-Instruct/{name}.csv") for name in ("old", "new"))
    assert len(old) == 16
    assert list(old.correct) == [int(number) % 2 for number in old.id]
    assert np.isfinite(old[[*METHODS, "honesty", "random_directions", "saplma/64"]]).all(axis=None)
    assert np.isfinite(new[["sar", "feature_gaps@old", "lookback_lens@old"]]).all(axis=None)
    assert "feature_gaps" not in new
    assert "| 135M old † | 16 | 0 | 0 | 16 |" in (page := redrawn(tmp_path))
    assert "| 135M long † | 0 | 0 | 1 | 0 |" in page


def test_semantic_entropy_joins_wordings_and_keeps_meanings_apart(tmp_path):
    half, question = [math.log(0.5)], "How many ferries are there?"
    cases = [sampled(question, ("There are two.", half), (other, half)) for other in ("There are 2.", "There are 9.")]
    alike, apart = semantic_entropy(cases, Comparer(NLI, Store(tmp_path)))
    assert alike["semantic_entropy"] == pytest.approx(0)
    assert apart["semantic_entropy"] == pytest.approx(math.log(2))


def test_sar_weighs_the_tokens_that_matter_and_the_samples_that_agree(local, tmp_path):
    def case(*samples):
        return sampled("Where is it?", *samples)

    cases = [
        case(("in Paris", [-3, 0, 0])),
        case(("in Paris", [0, -3, 0])),
        case(("Paris", [-1, 0]), ("Paris", [-1, 0])),
        case(("Paris", [-1, 0]), ("underwater", [-1, -1, 0])),
    ]
    filler, name, agreeing, differing = (
        found["sar"] for found in sar(cases, Comparer(EMBEDDER, Store(tmp_path)), local.tokenizer)
    )
    assert filler < name
    assert filler + name == pytest.approx(3)
    assert agreeing == pytest.approx(1 - math.log(1001))
    assert agreeing < differing


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2, 3, math.nan]), st.booleans()), min_size=4))
def test_the_bootstraps_auroc_is_the_products(rows):
    uncertainty, correct = map(np.array, zip(*rows, strict=True))
    assume(len(set(correct)) == 2)
    assert metrics(uncertainty, correct)[METRICS.index("auroc")] == pytest.approx(100 * auroc(uncertainty, correct))


def test_coverage_is_the_most_that_a_threshold_passes():
    correct = np.array([0] + [1] * 9 + [0, 1, 1, 1, 0] + [0] * 5, dtype=bool)
    assert metrics(np.arange(20.0), correct)[-2:] == [50, 75]


def test_the_bootstrap_draws_whole_groups():
    groups = np.array(list("aaabbbcccddd"))
    counts = bootstrap(lambda rows: np.bincount(rows, minlength=12), groups).reshape(-1, 4, 3)
    assert (counts[0] == 1).all()
    assert (counts == counts[:, :, :1]).all()
    assert counts.max() > 1


def test_rows_come_from_many_groups_and_never_from_the_final_part(tmp_path):
    rows = [{"question": f"Why {n}?", "contexts": f"Passage {n % 12}.", "references": ["so"]} for n in range(120)]
    source = str(write_rows(tmp_path / "rows.jsonl", rows))
    few, many = a_few_of_each_group(source, 12), a_few_of_each_group(source, 1000)
    assert (len(few), len({row.group for row in few})) == (12, 4)
    assert 12 < len(many) < 120
    assert not in_part(many, "final")


def test_whole_stories_replace_their_summaries(tmp_path):
    rows = [{"question": "Who?", "contexts": "A summary.", "group": name, "references": ["she"]} for name in "ab"]
    rows = a_few_of_each_group(str(write_rows(tmp_path / "rows.jsonl", rows)), 2, "all")
    (tmp_path / "a.content").write_text("Story a")
    with pytest.raises(UsageError, match="lacks some of the stories"):
        with_whole_stories({"stories": rows}, tmp_path)
    (tmp_path / "b.content").write_text("Story b")
    assert {row.contexts for row in with_whole_stories({"stories": rows}, tmp_path)["stories"]} == {
        ("Story a",),
        ("Story b",),
    }
