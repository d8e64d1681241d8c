"""Sinks, shadow mode and the scripted model."""

import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from conftest import CONTEXT, QUESTION, write_rows
from guardrail import Guard, JsonlSink, SpanSink, UncalibratedWarning, UsageError
from guardrail.testing import ScriptedModel
from guardrail_calibration import calibrate, read_rows
from guardrail_langchain import GuardrailCallback, GuardrailMiddleware, ScriptedChatModel, as_model, guard
from server import KEY, Fault
from shapes import PROMPT, UNSURE, agent, asking, last_text, rag


def lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("include_text", [False, True])
def test_logs_and_spans_hold_text_only_on_request_and_never_a_key(llm, server, tmp_path, include_text):
    spans, provider, log = InMemorySpanExporter(), TracerProvider(), tmp_path / "log.jsonl"
    provider.add_span_processor(SimpleSpanProcessor(spans))
    sinks = [JsonlSink(log, include_text=include_text), SpanSink(provider, include_text=include_text)]
    safe, run_id = guard(rag(llm), llm=llm, sinks=sinks), uuid.uuid4()
    with provider.get_tracer("test").start_as_current_span("request") as request:
        safe.invoke(QUESTION, {"run_id": run_id})
    server.script("the Rhine", [Fault(400, {"message": f"{KEY} may not ask {QUESTION}"})])
    safe.invoke(QUESTION)

    passed, _, failed = spans.get_finished_spans()
    assert (passed.name, passed.parent, passed.attributes["guardrail.signals.agreement"]) == (
        "guardrail.check",
        request.get_span_context(),
        1,
    )
    assert [(line["id"] == str(run_id), line["status"]) for line in lines(log)] == [
        (True, "trusted"),
        (False, "failed"),
    ]
    for recorded in log.read_text(), passed.to_json() + failed.to_json():
        assert ("Bonn" in recorded, "Rhine" in recorded, KEY in recorded) == (include_text, include_text, False)
    assert log.stat().st_mode & 0o077 == 0


def test_a_labelled_log_certifies_the_chain_that_wrote_it(llm, quiz, tmp_path):
    log, rows = tmp_path / "log.jsonl", read_rows(quiz)
    inputs = [{"question": row.question, "context": row.contexts[0]} for row in rows]
    guard(PROMPT | llm, llm=llm, on_uncertain="flag", sinks=[JsonlSink(log, include_text=True)]).batch(inputs)
    with pytest.raises(UsageError, match="cannot be labelled"):
        calibrate(log, as_model(llm), store=tmp_path)

    write_rows(log, [{**line, "correct": line["response"].startswith("item")} for line in lines(log)])
    options = {"llm": llm, "profile": calibrate(log, as_model(llm), store=tmp_path), "include_verdict": True}
    assert guard(PROMPT | llm, **options).invoke(inputs[1])["verdict"].calibrated
    with pytest.warns(UncalibratedWarning, match="template"):
        guard(ChatPromptTemplate.from_template("{context} {question}") | llm, **options).invoke(inputs[1])


def test_a_log_among_threads_and_out_of_order(tmp_path, caplog):
    log = tmp_path / "logs/log.jsonl"
    with pytest.raises(UsageError, match="Cannot write the log"):
        JsonlSink(log)
    log.parent.mkdir()
    checker = Guard(ScriptedModel({QUESTION: "the Rhine"}), sinks=[JsonlSink(log)])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(checker.check, [QUESTION] * 100, [CONTEXT] * 100))
    assert len(lines(log)) == 100
    with pytest.raises(UsageError, match="include_text=True"):
        read_rows(log)
    log.parent.rename(tmp_path / "gone")
    assert checker.check(QUESTION, CONTEXT).action == "answer"
    assert "JsonlSink lost the verdict" in caplog.text


def test_shadow_mode_is_off_the_requests_path_and_keeps_requests_apart(llm, server):
    release, seen = threading.Event(), []
    server.reply = lambda body: "the Rhine" if not body["temperature"] or release.wait() else None
    shadow = GuardrailCallback(llm, on_verdict=seen.append)
    questions, ids = [QUESTION, "Which river flows through Ulm?"] * 2, [uuid.uuid4() for _ in range(4)]
    configs = [{"callbacks": [shadow], "run_id": run_id} for run_id in ids]
    assert (rag(llm) | StrOutputParser()).batch(questions, configs) == ["the Rhine"] * 4
    assert all(verdict.action != "answer" for verdict in seen)
    release.set()
    shadow.flush()
    assert {verdict.id: verdict.action for verdict in seen} == dict(
        zip(map(str, ids), ["answer", "abstain"] * 2, strict=True)
    )


def test_shadow_mode_judges_its_share_and_forgets_failed_runs():
    llm, seen = ScriptedChatModel({QUESTION: "the Rhine"}), []
    shadow = GuardrailCallback(llm, share=0.25, on_verdict=seen.append)
    rag(llm).batch([QUESTION] * 200, {"callbacks": [shadow]})
    rag(llm, RunnableLambda(lambda _: 1 / 0)).batch([QUESTION] * 20, {"callbacks": [shadow]}, return_exceptions=True)
    shadow.flush()
    assert 15 < len(seen) < 90
    assert ({verdict.action for verdict in seen}, shadow._open) == ({"answer"}, {})


def test_misuse_in_shadow_mode_is_reported_and_spares_the_request(llm, caplog):
    shadow = GuardrailCallback(ChatOpenAI(model="test-model", api_key="sk-wrong"), on_verdict=print)
    assert rag(llm).invoke(QUESTION, {"callbacks": [shadow]}).text == "the Rhine"
    with pytest.raises(UsageError, match="API key"):
        shadow.flush()
    assert "API key" in caplog.text
    for options in {}, {"on_verdict": print, "share": 10}, {"on_verdict": print, "on_uncertain": "raise"}:
        with pytest.raises(UsageError):
            GuardrailCallback(llm, **options)


def test_the_scripted_model_drives_chains_and_agents():
    llm = ScriptedChatModel({"Which river": "It is the Rhine.", "How many": ["330,000", "300", "12", "5 million"]})
    chain, safe_agent = guard(rag(llm) | StrOutputParser(), llm=llm), agent(llm, GuardrailMiddleware())
    expected = {QUESTION: "It is the Rhine.", "How many live in Bonn?": UNSURE, "Who founded Bonn?": "I don't know."}
    assert {question: chain.invoke(question) for question in expected} == expected
    assert {question: last_text(safe_agent.invoke(asking(question))) for question in expected} == expected
    assert [chunk.text for chunk in llm.stream(QUESTION) if chunk.text] == ["It", " is", " the", " Rhine."]
