"""Servers' quirks and faults, through `OpenAIModel` and `ChatOpenAI`, sync and async."""

import asyncio
import itertools
import math
import threading
import time

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.globals import set_llm_cache
from langchain_core.language_models import FakeListChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_openai import ChatOpenAI

from conftest import CONTEXT, QUESTION, SCATTERED
from guardrail import Guard, UsageError
from guardrail.usage import Usage
from guardrail_langchain import as_model, guard
from server import BROKEN_JSON, DROPPED, KEY, Fault
from shapes import UNSURE, rag

STEADY = ["Rhine", "the Rhine"]


@pytest.fixture(params=["OpenAIModel", "ChatOpenAI"])
def model(request, api, llm):
    return api if request.param == "OpenAIModel" else as_model(llm)


@pytest.fixture(params=["check", "acheck"])
def check(request, model, server):
    server.most_choices = 128
    server.script("the Rhine", STEADY)
    with asyncio.Runner() as runner:

        def check(**options):
            server.requests.clear()
            result = getattr(Guard(model, samples=10, **options), request.param)(QUESTION, CONTEXT, "the Rhine")
            return runner.run(result) if request.param == "acheck" else result

        yield check


def sent(server, field):
    return sorted((body.get(field) for body in server.requests), key=lambda value: value or 0, reverse=True)


def test_ten_samples_are_one_call_whose_usage_counts_once(check, server):
    server.logprob = math.log(0.3)
    verdict = check()
    assert (sent(server, "n"), sent(server, "max_completion_tokens"), verdict.usage) == ([10], [32], Usage(1, 100, 30))
    assert (verdict.action, verdict.signals["agreement_mass"]) == ("answer", pytest.approx(0.6))


@pytest.mark.parametrize(
    ("most_choices", "complaint", "later_calls"),
    [
        (1, lambda body: None, [None] * 10),
        (4, lambda body: None, [4, 4, 2]),
        (128, lambda body: body.get("n", 1) > 8 and "'n' must be at most 8", [5, 5]),
        (128, lambda body: "n" in body and "Unsupported parameter: 'n'", [None] * 10),
        (128, lambda body: "n" in body and "Invalid request", [None] * 10),
    ],
)
def test_n_that_is_ignored_capped_or_rejected_is_found_out_once(check, server, most_choices, complaint, later_calls):
    server.most_choices, server.complaint = most_choices, complaint
    assert check().signals["agreement"] == check().signals["agreement"] == 1
    assert sent(server, "n") == later_calls


@pytest.mark.parametrize("field", ["logprobs", "temperature", "max_completion_tokens"])
@pytest.mark.parametrize("is_named", [True, False])
def test_a_rejected_argument_is_dropped_once(check, server, field, is_named):
    server.reply = lambda body: "Rhine"
    server.complaint = lambda body: field in body and (f"`{field}` is not supported" if is_named else "Bad request")
    assert check().action == check().action == "answer"
    assert set(sent(server, field)) == {None}
    assert all(body.get("max_completion_tokens") or body["max_tokens"] for body in server.requests)
    assert sent(server, "n") == [10] or not is_named


def test_a_rejected_prompt_teaches_nothing(check, server):
    server.complaint = lambda body: f"The prompt with {CONTEXT} and {KEY} is against our policy"
    assert check().reason == "The check failed: only 0 of 10 samples gave an answer: the server replied HTTP 400."
    server.complaint = lambda body: None
    assert (check().action, sent(server, "n"), sent(server, "temperature")) == ("answer", [10], [0.7])


def test_rejections_that_pass_teach_nothing(check, server):
    server.complaint = lambda body: len(server.requests) < 5 and "Upstream hiccup"
    assert check().action == "answer"
    server.complaint = lambda body: None
    assert (check().action, sent(server, "n"), sent(server, "logprobs")) == ("answer", [10], [True])


def test_a_limit_that_is_ignored_is_sent_under_its_old_name(check, server, monkeypatch):
    monkeypatch.setattr("guardrail.collector._SAMPLE_TOKENS", 1)  # the server writes three
    check()
    assert (check().action, sent(server, "max_tokens")) == ("answer", [1])


def test_reasoning_gets_room_and_is_no_part_of_a_sample(check, server):
    thoughts = itertools.count()

    def reply(body):
        if body["max_completion_tokens"] < 1000:
            return {"message": {"content": None}, "finish_reason": "length"}
        return f"<think>The Elbe? No, {next(thoughts)}.</think>\nRhine"

    server.reply = reply
    assert check().signals["agreement"] == check().signals["agreement"] == 1
    assert len(server.requests) == 1
    server.script("", [{"message": {"content": "<think>The Rhine"}, "finish_reason": "length"}])
    assert check().status == "failed"


def test_content_in_blocks(check, server):
    blocks = [{"type": "thinking", "thinking": "The Elbe?"}, {"type": "text", "text": "Rhine"}]
    server.script("", [{"message": {"content": blocks}}])
    assert check().signals["agreement"] == 1


def test_a_server_that_never_samples_is_not_read_as_agreement(check, server):
    server.script("the Rhine")
    server.slogan = lambda body: "Shop"
    first, second = check(), check()
    assert (first.status, first.risk, first.usage.calls, second.usage.calls) == ("failed", None, 3, 0)
    assert "one reply whatever the temperature" in first.reason == second.reason


def test_a_server_that_samples_only_when_forced_is_forced(check, server):
    others = itertools.cycle(SCATTERED)
    server.reply = server.slogan = lambda body: next(others) if "generation_config" in body else "the Rhine"
    assert check().signals["agreement"] == check().signals["agreement"] == 0
    assert len(server.requests) == 1


def test_a_server_that_samples_is_tested_once(check, server):
    server.script("the Rhine")
    assert check().action == check().action == "answer"
    assert len(server.sampling_tests) == 1


@pytest.mark.parametrize("fault", [Fault(429), Fault(500), Fault(408), BROKEN_JSON, DROPPED, 30.0])
def test_a_passing_fault_is_retried(check, server, fault):
    server.reply = lambda body: "Rhine" if len(server.requests) > 1 else fault
    assert (check(timeout=4).action, len(server.requests)) == ("answer", 2)


@pytest.mark.parametrize(
    ("fault", "calls", "cause"),
    [
        (Fault(503, headers={"Retry-After": "0"}), 4, "HTTP 503"),
        (Fault(429, headers={"Retry-After": "3600"}), 1, "HTTP 429"),
        (Fault(429, headers={"Retry-After": "Fri, 31 Dec 2100 23:59:59 GMT"}), 1, "HTTP 429"),
        (Fault(429, {"message": "Pay up", "code": "insufficient_quota"}), 1, "quota for test-model is spent"),
        (Fault(403, {"message": "Your input was flagged"}), 1, "moderation"),
        (Fault(400, {"message": "The maximum context length is 8 tokens"}), 1, "does not fit"),
    ],
)
def test_there_is_one_layer_of_retries_and_it_knows_when_to_stop(check, server, fault, calls, cause):
    server.script("", [fault])
    assert cause in check().reason
    assert len(server.requests) == calls


def test_retry_after_is_waited_out(check, server):
    ready = time.monotonic() + 1
    server.reply = lambda body: "Rhine" if time.monotonic() > ready else Fault(429, headers={"Retry-After": "1"})
    assert check().action == "answer"
    assert len(server.requests) <= 2


def test_a_bad_key_is_not_retried(check, server):
    server.script("", [Fault(401)])
    with pytest.raises(UsageError, match="API key"):
        check()
    assert len(server.requests) == 1


def test_calls_at_once_and_tokens_are_capped(check, server):
    running, peak = set(), []

    def reply(body):
        running.add(threading.current_thread())
        time.sleep(0.02)
        peak.append(len(running))
        running.remove(threading.current_thread())
        return STEADY[len(peak) % 2]

    server.most_choices, server.reply = 1, reply
    assert check(max_concurrency=2).action == "answer"
    assert max(peak) <= 2
    assert "token_budget of 1,000" in check(token_budget=1000).reason
    assert server.requests == []


def test_cancelling_a_request_cancels_its_samples(llm, server):
    release = threading.Event()
    server.reply = lambda body: "the Rhine" if not body["temperature"] or release.wait() else None

    async def cancel():
        request = asyncio.create_task(guard(rag(llm), llm=llm).ainvoke(QUESTION))
        while not server.samples:
            await asyncio.sleep(0.01)
        request.cancel()
        await asyncio.wait([request])
        release.set()
        await asyncio.sleep(0.2)
        return request.cancelled(), [task for task in asyncio.all_tasks() if "Drawing" in repr(task)]

    assert asyncio.run(cancel()) == (True, [])
    assert len(server.samples) == 1


def test_a_sync_check_works_inside_an_event_loop(api):
    async def notebook():
        return Guard(api).check(QUESTION, CONTEXT)

    assert asyncio.run(notebook()).action == "answer"


def test_the_global_cache_does_not_fake_agreement(llm, server):
    server.script("the Rhine", ["the Rhine", *SCATTERED])
    set_llm_cache(InMemoryCache())
    try:
        assert guard(rag(llm), llm=llm, samples=10, max_concurrency=1).invoke(QUESTION).text == UNSURE
    finally:
        set_llm_cache(None)
    assert len(server.samples) == 10


def test_what_is_found_out_outlives_a_guard_and_any_wrapping(llm, server):
    for wrapped in llm, llm.with_retry(), llm.with_fallbacks([llm]), llm.bind(stop=["\n"]):
        assert guard(rag(wrapped), llm=wrapped).invoke(QUESTION).text == "the Rhine"
    assert ([body["n"] for body in server.samples if "n" in body], len(server.sampling_tests)) == ([2], 5)


def test_the_responses_api(server):
    llm = ChatOpenAI(model="test-model", temperature=0, use_responses_api=True)
    for samples, expected in (STEADY, "the Rhine"), (SCATTERED, UNSURE):
        server.script("the Rhine", samples)
        assert guard(rag(llm) | StrOutputParser(), llm=llm).invoke(QUESTION) == expected


def test_a_chat_model_with_no_sampling_settings():
    constant = FakeListChatModel(responses=["the Rhine"])
    assert "one reply" in guard(rag(constant), llm=constant, include_verdict=True).invoke(QUESTION)["verdict"].reason
