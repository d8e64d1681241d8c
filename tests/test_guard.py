"""The rules of a verdict, through `Guard` and a server on loopback."""

import asyncio
import math
import pickle

import pytest

from conftest import CONTEXT, QUESTION, SCATTERED
from guardrail import Guard, UncertainAnswerError, UsageError
from guardrail.usage import Usage
from guardrail_openai import OpenAIModel

REFUSAL = {"message": {"content": None, "refusal": "No."}}
FILTERED = {"message": {"content": "the Rhine"}, "finish_reason": "content_filter"}


@pytest.fixture(params=["check", "acheck"])
def check(request, api):
    def check(answer=None, contexts=(CONTEXT,), model=api, **options):
        result = getattr(Guard(model, **options), request.param)(question=QUESTION, contexts=contexts, answer=answer)
        return asyncio.run(result) if request.param == "acheck" else result

    return check


def test_a_steady_answer_passes_on_the_shipped_profile(check, server):
    server.script("the Rhine", ["Rhine", "The Rhine."])
    verdict = check()
    assert (verdict.action, verdict.response, verdict.calibrated) == ("answer", "the Rhine", False)
    assert verdict.risk < 0.2
    assert (verdict.signals["entropy"], verdict.signals["agreement"]) == (0, 1)
    assert verdict.usage == Usage(calls=2, input_tokens=200, output_tokens=6)


def test_the_built_in_prompt_is_what_is_sent(check, server, api):
    check()
    assert all(body["messages"] == Guard(api).messages(QUESTION, [CONTEXT]) for body in server.requests)


def test_scattered_samples_withhold_it(check, server):
    server.script("the Rhine", SCATTERED)
    verdict = check()
    assert (verdict.action, verdict.withheld, verdict.response) == ("abstain", True, "the Rhine")
    assert "samples" in verdict.reason


@pytest.mark.parametrize("options", [{}, {"signals": ["entropy"]}, {"thresholds": {"entropy": 1}}])
def test_samples_that_agree_on_another_answer_count_against_it(check, options):
    verdict = check("330,000", **options)
    assert (verdict.action, verdict.response, verdict.risk) == ("abstain", "330,000", 1)
    assert (verdict.signals["entropy"], verdict.signals["agreement"]) == (0, 0)


def test_an_answer_that_no_sample_gave_fails_any_thresholds(check, server):
    server.script("Danube", ["Rhine", "Elbe", "Main"])
    assert check(thresholds={"entropy": 2}).withheld


def test_a_long_answers_samples_are_bought_once(check, server):
    server.script("the Rhine, " * 20, ["Rhine", "the Rhine"])
    assert check(samples=10).usage.calls == 10


def test_the_baseline_is_closed_book(check, server):
    verdict = check(signals=["entropy", "resolution_ratio"], samples=5)
    assert verdict.signals["baseline_entropy"] == pytest.approx(math.log(5))
    assert (verdict.signals["resolution_ratio"], verdict.action) == (1, "answer")
    assert sum(CONTEXT not in str(body) for body in server.samples) == 5


def test_a_questions_baseline_is_drawn_once_for_each_history(api, server):
    checker = Guard(api, signals=["entropy", "resolution_ratio"], samples=5)
    asked = [(CONTEXT, []), (f"{CONTEXT} More.", []), (CONTEXT, [{"role": "user", "content": "Hello"}])]
    verdicts = [checker.check(QUESTION, context, "Rhine", history=history) for context, history in asked]
    assert [verdict.usage.calls for verdict in verdicts[1:]] == [5, 10]
    assert verdicts[0].signals["baseline_entropy"] == verdicts[1].signals["baseline_entropy"] > 0


@pytest.mark.parametrize("baseline", ["I don't know.", 500, "the Rhine"])
def test_a_baseline_that_declines_fails_or_knows_never_fails_a_check(check, server, baseline):
    server.script("the Rhine", baseline=[baseline])
    verdict = check(thresholds={"resolution_ratio": 0.5})
    assert verdict.action == "answer"
    assert verdict.signals.get("resolution_ratio") == (0 if baseline == "the Rhine" else None)


@pytest.mark.parametrize(
    ("thresholds", "action"),
    [
        ({"entropy": 0.6}, "answer"),
        ({"entropy": 0.4}, "abstain"),
        ({"agreement": 0.8}, "answer"),
        ({"entropy": 0.6, "confidence": 0.9}, "abstain"),
        ({"risk": 0.001}, "abstain"),
    ],
)
def test_thresholds_by_hand(check, server, thresholds, action):
    server.script("the Rhine", ["Rhine"] * 4 + ["Elbe"])
    assert check(thresholds=thresholds).action == action


@pytest.mark.parametrize("sample", ["", "I don't know", REFUSAL, FILTERED, 500])
def test_too_few_usable_samples_fail_closed(check, server, sample):
    check()  # from here on, each sample is a call of its own
    server.script("the Rhine", [sample] * 4 + ["the Rhine"])
    verdict = check(samples=10)
    assert (verdict.action, verdict.risk) == ("abstain", None)
    assert "only 2 of 10 samples" in verdict.reason
    assert check(samples=10, on_error="flag").action == check(samples=10, on_uncertain="flag").action == "flag"


def test_a_few_failed_samples_only_lower_the_agreement(check, server):
    check()
    server.script("the Rhine", [500] + ["the Rhine"] * 9)
    assert check(samples=10).signals["agreement"] == 0.9


def test_a_late_check_fails_closed(check, server):
    server.script("the Rhine", [1.0])
    verdict = check("the Rhine", timeout=0.2)
    assert (verdict.action, verdict.status, verdict.risk) == ("abstain", "failed", None)


@pytest.mark.parametrize(
    "reply",
    [
        "I don't know.",
        "I’m sorry, but the provided context does not mention a river.",
        "Unfortunately, I cannot answer that. Please ask the city.",
        "There is not enough information to answer.",
        "Sorry! Which Bonn do you mean?",
        "Based on the provided context, I cannot say.",
        "It is not mentioned.",
        "The answer is not in the context.",
        "The context does not answer the question.",
        "Unable to determine.",
        "N/A",
    ],
)
def test_a_model_that_declines_is_heard(check, server, reply):
    verdict = check(reply, on_uncertain="raise")
    assert (verdict.action, verdict.withheld, verdict.risk, server.requests) == ("abstain", False, None, [])


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I'm not sure, but it may be the Elbe.",
        "I don't know. You can swim in the Elbe.",
        "I'm not sure, it's the Elbe.",
        "The context does not say so it is the Elbe.",
        "The Elbe (I cannot verify this)",
    ],
)
def test_a_guess_behind_a_disclaimer_is_withheld(check, server, reply):
    server.script(reply)
    assert check(reply).withheld


@pytest.mark.parametrize(
    "reply", ["None", "No", "The Rhine. Anything else?", "Cars cannot be taken.", "unknown soldiers"]
)
def test_answers_that_sound_like_declining_are_scored(check, server, reply):
    server.script(reply)
    assert check(reply).signals["agreement"] == 1


@pytest.mark.parametrize("contexts", [[], "", [" "]])
def test_empty_retrieval_is_uncertain_and_costs_no_samples(check, server, contexts):
    verdict = check(contexts=contexts, on_error="flag")
    assert (verdict.action, verdict.status, server.samples) == ("abstain", "uncertain", [])


def test_a_skipped_turn_passes_unchecked(check, server):
    verdict = check("Hello!", [], skip_when=lambda question: "Bonn" in question)
    assert (verdict.action, verdict.status, verdict.risk, server.requests) == ("answer", "unchecked", None, [])


def test_raising_reports_the_verdict_and_keeps_the_answer_out_of_the_message(check):
    seen = []
    with pytest.raises(UncertainAnswerError) as raised:
        check("Danube", on_uncertain="raise", on_verdict=seen.append)
    assert seen == [raised.value.verdict] == [pickle.loads(pickle.dumps(raised.value)).verdict]
    assert "Danube" not in repr(raised.value)


def test_a_bad_key_is_raised_and_not_repeated(check, server):
    with pytest.raises(UsageError, match="Check the API key") as raised:
        check("the Rhine", model=OpenAIModel("test-model", base_url=server.url, api_key="sk-wrong"))
    assert "sk-wrong" not in str(raised.value)


def test_input_past_the_limit_is_refused_unsent(check, server):
    verdict = check("the Rhine", ["word " * 1_000_001])
    assert (verdict.status, server.requests) == ("failed", [])
    assert "5,000,000 characters" in verdict.reason


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"on_uncertain": "ignore"}, "on_uncertain"),
        ({"signals": ["entorpy"]}, "Choose from"),
        ({"signals": "entropy"}, "list of names"),
        ({"signals": ["feature_gaps"]}, "LocalModel"),
        ({"samples": 1}, "from 2"),
        ({"thresholds": {"entropy": "low"}}, "must be a number"),
        ({"skip_when": asyncio.sleep}, "not async"),
        ({"timeout": 0}, "positive"),
        ({"profile": "missing.json"}, "Cannot read"),
    ],
)
def test_misuse_is_raised_at_once(api, options, cause):
    with pytest.raises(UsageError, match=cause):
        Guard(api, **options)


@pytest.mark.parametrize(
    "arguments",
    [{"question": " "}, {"contexts": None}, {"contexts": [{"text": "x"}]}, {"answer": 3}, {"history": ["x"]}],
)
def test_a_bad_argument_is_named(api, arguments):
    with pytest.raises(UsageError, match=next(iter(arguments))):
        Guard(api).check(**{"question": QUESTION, "contexts": [CONTEXT], **arguments})


def test_a_reason_tells_a_value_from_a_threshold_that_is_close_to_it(check, server):
    server.script("the Rhine", ["Rhine"] * 7 + ["Elbe"] * 3)
    assert check(thresholds={"entropy": 0.61}).reason == "The entropy of 0.611 is above the threshold of 0.61."
