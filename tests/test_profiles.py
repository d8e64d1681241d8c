"""What a profile claims, and what it makes the guard do."""

import json
import warnings

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.output_parsers import StrOutputParser

from conftest import CONTEXT, QUESTION, ROOT, SCATTERED
from guardrail import Guard, Profile, UncalibratedWarning, UsageError
from guardrail.model import Completion, Model
from guardrail.prompts import BUILT_IN
from guardrail.testing import ScriptedModel
from guardrail_calibration.rows import Row
from guardrail_calibration.workbench import Setup, Workbench
from guardrail_langchain import as_model, guard, short_answer_prompt
from guardrail_openai import OpenAIModel
from shapes import rag

SHIPPED = ROOT / "guardrail/shipped"


def stage(signal, weight, **more):
    return {"signals": [signal], "weights": [weight], "means": [0.5], "covariance": [[0.1]], "intercept": 0, **more}


@pytest.fixture
def stored(tmp_path):
    """Writes a profile in format 1, which every later release must still open."""

    def write(**changes):
        counts = {"rows": 100, "wrong_unguarded": 20, "passed": 60, "wrong_passed": 1}
        profile = {
            "format_version": 1,
            "fitted_with": {
                "model": "test-model",
                "template": BUILT_IN,
                "temperature": 0.7,
                "labeller": "",
                "data": "",
            },
            "guarantee": {"max_error": 0.1, "confidence": 0.9, "threshold": 0.2, **counts},
            "threshold": 0.2,
            "stages": {"short": [stage("agreement", -6)]},
        }
        (tmp_path / "profile.json").write_text(json.dumps({**profile, **changes}))
        return tmp_path / "profile.json"

    return write


def test_it_is_calibrated_as_it_was_fitted(api, llm, stored):
    chain = rag(llm, prompt=short_answer_prompt()) | StrOutputParser()
    with warnings.catch_warnings(action="error"):
        assert Guard(api, profile=stored(), samples=10).check(QUESTION, CONTEXT).calibrated
        assert guard(chain, llm=llm, profile=stored(), include_verdict=True).invoke(QUESTION)["verdict"].calibrated


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        ({}, {"samples": 3}),
        ({}, {"signals": ["entropy"]}),
        ({}, {"thresholds": {"risk": 0.5}}),
        ({"threshold": 0.9}, {}),
        ({"guarantee": None}, {}),
    ],
)
def test_a_changed_setting_clears_calibrated_with_one_warning(api, stored, changes, options):
    checker = Guard(api, profile=stored(**changes), **options)
    with pytest.warns(UncalibratedWarning) as caught:
        assert not any([checker.check(QUESTION, CONTEXT).calibrated for _ in range(2)])  # noqa: C419
    assert len(caught) == 1


def test_a_changed_chain_clears_calibrated(llm, stored):
    chains = {
        "template": rag(llm),
        "temperature": rag(llm.bind(temperature=1), prompt=short_answer_prompt()),
        "written by": rag(llm.bind(model="another-model"), prompt=short_answer_prompt()),
    }
    for cause, chain in chains.items():
        with pytest.warns(UncalibratedWarning, match=cause):
            result = guard(chain, llm=llm, profile=stored(), include_verdict=True).invoke(QUESTION)
        assert not result["verdict"].calibrated


def test_a_changed_model_setting_clears_calibrated(llm, stored):
    with pytest.warns(UncalibratedWarning, match="max_tokens"):
        assert not Guard(as_model(llm.bind(max_tokens=2)), profile=stored()).check(QUESTION, CONTEXT).calibrated


def test_a_profile_for_another_model_is_refused(server, stored):
    with pytest.raises(UsageError, match="is for test-model, not gpt-4o-mini"):
        Guard(OpenAIModel("gpt-4o-mini"), profile=stored())


def test_answers_between_two_thresholds_are_flagged(api, server, stored):
    server.script("the Rhine", ["Rhine", "Elbe"])
    verdict = Guard(api, profile=stored(flag_threshold=0.6)).check(QUESTION, CONTEXT)
    assert (verdict.action, verdict.status, verdict.risk) == ("flag", "borderline", 0.5)


def test_a_provider_that_forces_its_own_temperature_clears_calibrated(api, server, stored):
    server.complaint = lambda body: "temperature" in body and "Only the default temperature is supported"
    with pytest.warns(UncalibratedWarning, match="samples at another temperature"):
        verdict = Guard(api, profile=stored()).check(QUESTION, CONTEXT)
    assert (verdict.action, verdict.calibrated) == ("answer", False)


def test_stages_stop_early_and_reuse_their_samples(api, server, stored):
    server.script("the Rhine", ["Rhine", "the Rhine"])
    stages = [stage("agreement", -6, samples=3, may_rise=1), stage("agreement", -6)]
    checker = Guard(api, profile=stored(stages={"short": stages, "paragraph": [stage("in_context", -6)]}))
    assert checker.check(QUESTION, CONTEXT).usage.calls == 3
    server.script("the Rhine", SCATTERED)
    assert checker.check(QUESTION, CONTEXT).usage.calls == 10
    assert checker.check(QUESTION, CONTEXT, CONTEXT * 2).usage.calls == 0


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    samples=st.lists(st.sampled_from(["Rhine", "Rhine", "Elbe", "I don't know."]), min_size=10, max_size=10),
    shifts=st.lists(st.none() | st.floats(0, 3), min_size=4, max_size=4),
    threshold=st.floats(0, 0.99),
)
def test_stopping_early_passes_the_very_answers_that_were_certified(stored, samples, shifts, threshold):
    early = [stage("agreement", -6, samples=2 * at + 2, may_fall=shifts[at], may_rise=shifts[at + 2]) for at in (0, 1)]
    profile = Profile.load(stored(stages={"short": [*early, stage("agreement", -6)]}, threshold=threshold))
    model, row = (
        ScriptedModel({QUESTION: samples}),
        Row(question=QUESTION, contexts=(CONTEXT,), id=1, group="", response="Rhine"),
    )
    model.name = "test-model"
    bench = Workbench(Setup(model))
    (certified,) = bench.examine([row], profile)
    with warnings.catch_warnings(action="ignore"):
        served = Guard(model, profile=profile).check(QUESTION, CONTEXT, "Rhine")
    assert (served.action == "answer") == (certified.risk is not None and certified.risk <= threshold)


def test_a_nan_fails_closed(stored):
    class Overflowing(Model):
        name, layers = "test-model", (0,)

        def complete(self, requests):
            return [Completion("Rhine", logprobs=[float("nan")]) for _ in requests]

    profile = stored(stages={"short": [stage("probability", -6)]})
    verdict = Guard(Overflowing(), profile=profile).check(QUESTION, CONTEXT)
    assert (verdict.action, verdict.risk, verdict.signals) == ("abstain", None, {})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format_version": 2, "new_field": 1}, "upgrade"),
        ({"threshold": float("nan")}, "threshold"),
        ({"flag_threshold": 0.1}, "at least threshold"),
        ({"stages": {}}, "no stages"),
        ({"stages": {"short": [stage("luck", 1)]}}, "no signal named"),
        ({"stages": {"short": [stage("entropy", 1, means=[])]}}, "one entry for each"),
    ],
)
def test_a_broken_profile_is_refused_with_its_cause(stored, changes, cause):
    with pytest.raises(UsageError, match=cause):
        Profile.load(stored(**changes))


@pytest.mark.parametrize("name", ["SmolLM2-1.7B-Instruct", "SmolLM2-360M-Instruct", "generic", "observer"])
def test_shipped_profiles_were_certified_with_todays_prompt(name):
    profile = Profile.load(SHIPPED / f"{name}.json")
    assert (profile.fitted_with.template, profile.guarantee.threshold) == (BUILT_IN, profile.threshold)
    assert ("feature_gaps" in profile.signals) == name.startswith("Smol")
