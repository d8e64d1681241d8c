"""Another model's answers, as a local observer and a local NLI model judge them."""

import json

import pytest

from conftest import SMALL_MODEL, write_rows
from guardrail import Guard, Profile, UsageError
from guardrail.shipped import DEFAULT_OBSERVER
from guardrail_langchain import guard
from guardrail_transformers import LocalModel, LocalNLI
from shapes import rag

QUESTION = "What does the Harbour plan cover?"
CONTEXT = (
    "The Harbour plan covers storm damage to boats of up to 12 metres. Claims must be filed within 30 days. "
    "The insurer pays for towing to the nearest port. Damage from racing is excluded."
)
FAITHFUL = [
    "The Harbour plan covers storm damage to boats of up to 12 metres.",
    "The insurer also pays for towing to the nearest port.",
    "Claims must be filed within 30 days.",
    "Damage from racing is excluded.",
]
MADE_UP = "Owners also receive free winter storage and a yearly engine inspection at any partner yard."


@pytest.fixture(scope="module")
def observer():
    return LocalModel(DEFAULT_OBSERVER)


@pytest.fixture(scope="module")
def nli():
    return LocalNLI()


def worst(verdict):
    sentence = max(verdict.sentences, key=lambda sentence: sentence.risk)
    return verdict.response[sentence.start : sentence.end]


@pytest.mark.parametrize("helpers", [[], ["observer"], ["nli"], ["observer", "nli"]])
def test_one_made_up_claim_among_five_is_caught_and_marked(request, helpers):
    checker = Guard(**{name: request.getfixturevalue(name) for name in helpers})
    faithful = checker.check(QUESTION, CONTEXT, " ".join(FAITHFUL))
    wrong = checker.check(QUESTION, CONTEXT, "  " + "\n".join([*FAITHFUL[:2], MADE_UP, *FAITHFUL[2:]]))
    assert [faithful.response[one.start : one.end] for one in faithful.sentences] == FAITHFUL
    assert (faithful.action, wrong.action, worst(wrong)) == ("answer", "abstain", MADE_UP)


def test_nli_sees_a_contradiction_in_the_contexts_own_words(nli):
    denial = "The insurer refuses to pay for towing."
    answer = " ".join([FAITHFUL[0], denial, *FAITHFUL[2:]])
    by_words, by_meaning = (Guard(nli=used).check(QUESTION, CONTEXT, answer) for used in (None, nli))
    assert worst(by_meaning) == denial
    assert by_meaning.risk > by_words.risk


def test_an_observed_chain_makes_no_extra_call(observer, llm, server):
    safe = guard(rag(llm), llm=llm, observer=observer)
    assert safe.invoke("Which river flows through Bonn?").text == "the Rhine"
    server.script("the Danube")
    assert safe.invoke("Which river flows through Bonn?").text == "I'm not sure."
    assert (len(server.requests), server.sampling_tests) == (2, [])


@pytest.mark.parametrize("at", [0, 16])
def test_a_context_past_the_window_is_read_in_pieces(local, monkeypatch, passes, at):
    filler = [f"Shelf {number} of the archive holds letters and maps." for number in range(16)]
    context = " ".join([*filler[:at], "The archive was founded by Ilse Brandt.", *filler[at:]])
    checker = Guard(observer=local)
    monkeypatch.setattr(local, "window", 340)
    right, wrong = (checker.check("Who founded the archive?", context, name) for name in ("Ilse Brandt", "Otto Lang"))
    assert right.signals["key_probability"] > 1000 * wrong.signals["key_probability"]
    assert (right.action, wrong.action) == ("answer", "abstain")
    assert len(passes) >= 4


def test_the_commands_calibrate_and_score_with_an_observer_alone(run, tmp_path):
    rows = [
        {
            "question": f"What is in box {box}?",
            "contexts": f"In box {box} is a lamp.",
            "response": "a lamp" if box % 4 else "a horse",
            "correct": bool(box % 4),
        }
        for box in range(24)
    ]
    given = write_rows(tmp_path / "rows.jsonl", rows), "--observer", f"hf:{SMALL_MODEL}"
    run("calibrate", *given, "--max-error", 0.2, "--out", "p.json")
    run("score", *given, "--profile", "p.json", "--out", "verdicts.jsonl")
    verdicts = [json.loads(line) for line in (tmp_path / "verdicts.jsonl").read_text().splitlines()]
    assert [verdict["action"] == "answer" for verdict in verdicts] == [row["correct"] for row in rows]
    assert all(verdict["calibrated"] and verdict["sentences"] for verdict in verdicts)
    with pytest.raises(UsageError, match="is for the `observer`"):
        Guard(profile=Profile.load(tmp_path / "p.json"))


def test_a_helper_of_the_wrong_kind_is_named(api, local, nli):
    for options, cause in ({"observer": api}, "must be a local model"), ({"nli": local}, "must be a LocalNLI"):
        with pytest.raises(UsageError, match=cause):
            Guard(api, **options)
    with pytest.raises(UsageError, match="no model to write one"):
        Guard(nli=nli).check(QUESTION, CONTEXT)
    with pytest.raises(UsageError, match="not an NLI model"):
        LocalNLI(SMALL_MODEL)
