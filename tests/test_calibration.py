import json

import pytest

from conftest import write_rows
from guardrail import Guard, GuardrailError, Profile, UncalibratedWarning, UsageError
from guardrail_calibration import NotCertifiedError, calibrate, read_rows
from guardrail_calibration.rows import in_part, split
from guardrail_openai import OpenAIModel


@pytest.fixture
def fit(quiz, api, tmp_path):
    return lambda data=quiz, model=api, **options: calibrate(data, model, store=tmp_path / "store", **options)


def test_from_rows_to_a_profile_in_use(fit, api, server, tmp_path):
    profile = fit(fit_rows=40)
    assert (profile.guarantee.rows, profile.guarantee.max_error) == (60, 0.1)
    profile.save(path := tmp_path / "profile.json")
    assert Profile.load(path) == profile
    assert not any(secret in path.read_text() for secret in ("box", "item", "sk-test", "127.0.0.1"))
    guard = Guard(api, profile=path)
    sure, unsure = (guard.check(f"What is in box {box}?", f"In box {box} is item{box}.") for box in (501, 500))
    assert (sure.action, sure.calibrated, unsure.action) == ("answer", True, "abstain")

    server.requests.clear()
    assert fit(fit_rows=40) == profile
    assert fit(fit_rows=40, max_error=0.4, signals=["entropy"]).guarantee.passed == 60
    assert server.requests == []


def test_an_outage_stops_the_run_and_the_next_one_pays_for_nothing_twice(fit, server):
    working = server.reply
    server.reply = lambda body: 500 if "box 7?" in body["messages"][-1]["content"] else working(body)
    with pytest.raises(GuardrailError, match=r"box 7\?.*run again to resume"):
        fit(max_error=0.2, limit=100)
    server.reply = working
    assert fit(max_error=0.2).guarantee.rows == 100
    assert len(server.requests) == 100 * 11 + 1  # the answer that failed


def test_another_model_is_not_served_from_the_store(fit, server):
    fit(max_error=0.6, limit=12)
    fit(max_error=0.6, limit=12, model=OpenAIModel("another-model"))
    assert len(server.requests) == 2 * 12 * 11


def test_an_uncertifiable_target_names_one_that_is(fit):
    with pytest.raises(NotCertifiedError, match="lowest error") as raised:
        fit(max_error=0.01, limit=20)
    assert fit(max_error=raised.value.lowest_error, limit=20).guarantee.rows == 20


def test_one_row_of_each_group_certifies_and_given_labels_are_used(fit, api, tmp_path):
    rows = [
        {"question": f"In box {box}, {word}?", "contexts": f"item{box}", "response": f"item{box}", "correct": True}
        for box in range(1, 25, 2)
        for word in ("what", "which", "who")
    ]
    profile = fit(write_rows(tmp_path / "groups.jsonl", rows), max_error=0.3)
    assert (profile.guarantee.rows, profile.guarantee.wrong_unguarded) == (12, 0)
    assert profile.fitted_with.labeller == "given labels"
    with pytest.warns(UncalibratedWarning, match="given answers"):
        assert not Guard(api, profile=profile).check("What is in box 1?", "item1").calibrated


def test_the_row_that_certifies_is_not_just_the_first_of_its_group(tmp_path):
    rows = [
        {"question": f"Box {box}?", "contexts": f"{box}", "response": reply} for box in range(100) for reply in "ab"
    ]
    _, certifying = split(read_rows(write_rows(tmp_path / "pairs.jsonl", rows)), 0)
    assert 35 < sum(row.response == "a" for row in certifying) < 65


def test_no_passage_both_fits_and_certifies(tmp_path):
    rows = [{"question": "Who?", "contexts": [f"passage {n}", f"passage {n + 1}"]} for n in range(100)]
    parts = split(read_rows(write_rows(tmp_path / "overlapping.jsonl", rows)), 20)
    fitted, certified = ({passage for row in part for passage in row.contexts} for part in parts)
    assert len(certified) > 40
    assert fitted.isdisjoint(certified)


def test_a_broken_store_is_not_taken_for_wrong_answers(fit, tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "store/evidence.sqlite").write_text("not a database" * 100)
    with pytest.raises(GuardrailError, match="Cannot use the evidence store"):
        fit()


def test_any_answer_to_an_unanswerable_question_is_wrong(fit, quiz, tmp_path):
    rows = [json.loads(line) for line in quiz.read_text().splitlines()[1:24:2]]
    with pytest.raises(NotCertifiedError, match="12 are answered wrongly"):
        fit(write_rows(tmp_path / "none.jsonl", [{**row, "references": []} for row in rows]))


def test_rows_that_cannot_be_labelled_are_refused_before_any_call(fit, server, tmp_path):
    with pytest.raises(UsageError, match="Line 1 cannot be labelled"):
        fit(write_rows(tmp_path / "bare.jsonl", [{"question": "Who?", "contexts": "x", "correct": True}]))
    assert server.requests == []


def test_too_few_wrong_answers_to_fit_on(fit):
    with pytest.raises(UsageError, match="5 right and 5 wrong"):
        fit(fit_rows=6)


def test_the_parts_of_squad_share_no_paragraph(squad):
    rows = read_rows(squad)
    fitting, certifying = split(in_part(rows, "development"), 256)
    parts = [{row.contexts for row in part} for part in (fitting, certifying, in_part(rows, "final"))]
    assert sum(map(len, parts)) == len(set().union(*parts)) == len({row.contexts for row in rows})
    assert (len(fitting), len(certifying)) == (256, len(parts[1]))
    assert len(parts[2]) / sum(map(len, parts)) == pytest.approx(0.25, abs=0.03)
    assert split(in_part(rows[::-1], "development"), 256)[1][:50] == certifying[:50]


def test_feature_gaps_from_a_real_model_to_a_verdict(local, passes, tmp_path):
    towns = ["Bonn", "Ulm", "Kiel", "Jena", "Graz", "Linz", "Bern", "Lyon", "Nice", "Pisa"]
    rows = [
        {
            "question": f"Where does resident {number} live?",
            "contexts": f"Resident {number} lives in {towns[number % 10]}.",
            "references": [towns[number % 10]],
            "response": towns[number % 10] if number % 2 else "a purple elephant",
        }
        for number in range(48)
    ]
    data, options = write_rows(tmp_path / "towns.jsonl", rows), {"signals": ["feature_gaps"], "store": tmp_path}
    profile = calibrate(data, local, max_error=0.3, **options)
    directions = profile.probes["feature_gaps"].directions
    assert directions.keys() == {"context_reliance", "context_comprehension", "honesty"}
    assert all(direction.layer >= 7 for direction in directions.values())

    passes.clear()
    calibrate(data, local, max_error=0.4, **options)
    assert passes == []
    guard = Guard(local, profile=profile)
    right, wrong = (guard.check("Where does Eva live?", "Eva lives in Oslo.", a) for a in ("Oslo", "a purple elephant"))
    assert (right.calibrated, wrong.action) == (True, "abstain")
    assert right.signals["feature_gaps"] < 0 < wrong.signals["feature_gaps"]
    assert len(passes) == 2
