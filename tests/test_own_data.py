"""From questions and a chain to a profile in use, its report, and its evaluation."""

import json
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from langchain_core.globals import get_llm_cache

from conftest import CONTEXT, QUESTION, write_rows
from guardrail import Guard, Profile, UncalibratedWarning, UsageError
from guardrail.testing import ScriptedModel
from guardrail_calibration import NotCertifiedError, calibrate, evaluate, read_rows, score
from guardrail_calibration.labels import is_correct
from guardrail_calibration.rows import Row
from guardrail_langchain import GuardrailMiddleware, guard
from shapes import SHAPES, agent, rag, script

APP = """
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI

def retrieve(question):
    box = question.split()[-1].strip("?")
    return f"In box {box} is item{box}."

llm = ChatOpenAI(model="test-model", temperature=0, max_tokens=99)
prompt = ChatPromptTemplate.from_template("Be brief. {context} {question}")
chain = {"context": retrieve, "question": RunnablePassthrough()} | prompt | llm | StrOutputParser()
"""
MODEL = ("--model", "openai:test-model")


def questions(path, boxes):
    path.write_text("Question;Reference\n" + "".join(f"What is in box {box}?;item{box}\n" for box in boxes))
    return path


@pytest.fixture
def app(quiz, server, tmp_path, monkeypatch):
    server.most_choices = 10
    (tmp_path / "app.py").write_text(APP)
    questions(tmp_path / "questions.csv", range(60))
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "app.py"
    sys.modules.pop("app", None)


def test_a_chain_is_calibrated_used_and_evaluated(run, app, server, tmp_path):
    said = run("calibrate", "questions.csv", "--chain", "app:chain", "--max-error", 0.15, both=True)
    assert "This takes up to 600 calls to test-model, or 180 if it takes `n`" in said
    assert "at most 15% of them wrong (90% confidence); unguarded, 25% are wrong" in said
    assert re.search(r"Extra tokens for 1,000 requests: 2\d\d,\d\d\d input and 2\d,\d\d\d output, in 2,\d\d\d", said)
    assert (len(server.requests), get_llm_cache()) == (240, None)

    module = sys.modules["app"]
    safe = guard(module.chain, llm=module.llm, profile="profile.json", include_verdict=True)
    verdicts = [safe.invoke(f"What is in box {box}?")["verdict"] for box in (501, 500)]
    assert [(verdict.action, verdict.calibrated) for verdict in verdicts] == [("answer", True), ("abstain", True)]

    evaluating = ("--chain", "app:chain", "--profile", "profile.json")
    figures = json.loads(run("evaluate", questions(tmp_path / "new.csv", range(50, 120)), *evaluating, "--json"))
    assert (figures["rows"], figures["bound"], figures["calibrated"], figures["prr"]) == (60, "confirmed", True, 1)
    assert "made from these very rows" in run("evaluate", "questions.csv", *evaluating)
    (tmp_path / "moved.csv").write_text(
        "question,reference\n" + "".join(f"What is in box {box}?,a cat\n" for box in range(60, 80))
    )
    assert "no longer holds" in run("evaluate", "moved.csv", *evaluating, status=3)


def test_a_refit_calls_no_model_and_a_change_is_never_served_from_the_store(run, app, server, tmp_path):
    def calls(*options):
        sys.modules.pop("app", None)
        server.requests.clear()
        run("calibrate", "questions.csv", "--chain", "app:chain", "--max-error", 0.4, "--limit", 12, *options)
        return len(server.requests)

    assert [calls(), calls("--max-error", 0.5), calls(*MODEL)] == [48, 0, 0]
    for old, new in (
        ("Be brief.", "Be very brief."),
        ("In box", "Inside box"),
        ("test-model", "newer-model"),
        ("99", "9999"),
    ):
        app.write_text(app.read_text().replace(old, new))
        assert calls() == 48


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_and_pays_only_for_what_was_in_flight(app, server, tmp_path, stop):
    command = [Path(sys.executable).with_name("guardrail"), "calibrate", "quiz.jsonl", *MODEL, "--max-error=0.2"]
    working, arrivals, stalled, release = server.reply, {}, threading.Semaphore(0), threading.Event()

    def reply(body):
        if arrivals.setdefault(body["messages"][-1]["content"], len(arrivals)) >= 24:  # half of the second batch
            stalled.release()
            release.wait(120)
        return working(body)

    server.reply = reply
    with subprocess.Popen(command, cwd=tmp_path) as process:
        assert all(stalled.acquire(timeout=120) for _ in range(8))
        time.sleep(1)  # for the replies that it has to be saved
        process.send_signal(stop)
        release.set()
    first_run = len(server.requests)
    subprocess.run(command, cwd=tmp_path, check=True)
    assert first_run < 100
    assert len(server.requests) <= 4 * 100 + 16 + 3  # an answer and three rounds for each row, and those in flight


@pytest.mark.filterwarnings("ignore:.*deprecated")
@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_of_chain_can_be_calibrated(llm, server, shape):
    server.most_choices = 10
    script(server, "the Rhine")
    rows = [Row(question=f"{QUESTION} ({n})", contexts=(), id=n, group=str(n), references=("Rhine",)) for n in range(4)]
    build, input, _ = SHAPES[shape]
    profile = calibrate(rows, chain=build(llm), max_error=0.6)
    assert guard(build(llm), llm=llm, profile=profile, include_verdict=True).invoke(input)["verdict"].calibrated
    server.requests.clear()
    assert (calibrate(rows, chain=guard(build(llm), llm=llm), max_error=0.6), server.requests) == (profile, [])


def test_a_chain_with_an_async_step_and_settings_of_its_own(llm, server):
    async def retrieve(question):
        return CONTEXT

    rows = [Row(question=f"{n}?", contexts=(), id=n, group=str(n), references=("Rhine",)) for n in range(4)]
    profile = calibrate(rows, chain=rag(llm.bind(stop=["."]), retrieve), max_error=0.6)
    options = {"llm": llm, "profile": profile, "include_verdict": True}
    assert guard(rag(llm.bind(stop=["."])), **options).invoke(QUESTION)["verdict"].calibrated
    with pytest.warns(UncalibratedWarning, match="other settings"):
        guard(rag(llm), **options).invoke(QUESTION)


def test_new_questions_on_known_passages_test_the_bound(tmp_path):
    data, model = given(tmp_path, [True] * 30)
    profile = calibrate(data, model)
    data.write_text(data.read_text().replace("?", "??").replace("true", "false"))
    assert evaluate(data, model, profile=profile).bound == "broken"


def test_a_chain_that_cannot_be_run_or_followed_is_named(llm, server):
    script(server, "the Rhine")
    rows = [Row(question=QUESTION, contexts=(), id=n, group=str(n), references=("Rhine",)) for n in range(4)]
    for chain, cause in [
        (llm, "cannot follow this chain: no context was found"),
        (agent(llm, GuardrailMiddleware()), "has a guard inside"),
        ((lambda input: input[0]["ask"]) | llm, "--input-key"),
        ("nowhere:chain", "Cannot import nowhere"),
        ("json:chain", "json has no `chain`"),
    ]:
        with pytest.raises(UsageError, match=cause):
            calibrate(rows, llm, chain=chain)


@pytest.mark.parametrize(
    ("answer", "reference", "is_right"),
    [
        ("the river Rhine", "Rhine", True),
        ("The river that flows through Bonn is the Rhine [1].", "Rhine", True),
        ("Rhine", "Bonn lies on the Rhine.", True),
        ("It is the Rhine.", "The Rhine flows through Bonn.", True),
        ("The Elbe flows through Bonn.", "The Rhine flows through Bonn.", False),
        ("Basic plan", "Premium plan", False),
        ("Refundable", "Not refundable", False),
        ("C#", "C++", False),
        ("The CEO is Bob Jones.", "Alice Jones", False),
        ("Opened items can be returned.", "Opened items cannot be returned.", False),
        ("It was not finished until 1874.", "1874", True),
        ("60 days", "30 days", False),
        ("30 weeks", "30 days", False),
        ("莱茵河", "是莱茵河", True),
        ("I don't know which river flows through Bonn.", "The Rhine flows through Bonn.", False),
        ("I don't know.", None, True),
        ("I don't know, maybe the Rhine.", None, False),
    ],
)
def test_matching_suits_sentences_and_spans(answer, reference, is_right):
    row = Row(question=QUESTION, contexts=(CONTEXT,), id=1, group="", references=(reference,) if reference else ())
    assert is_correct(row, answer) == is_right


def test_a_judge_labels_with_references_or_without(api, server, quiz, tmp_path):
    server.most_choices = 10
    judge = ScriptedModel({'"answer": "item': "That is correct.", '"answer": "guess': "Correct is item, so INCORRECT"})
    bare = write_rows(
        tmp_path / "bare.jsonl", [{"question": row.question, "contexts": row.contexts} for row in read_rows(quiz)]
    )
    for data in quiz, bare:
        profile = calibrate(data, api, judge=judge, max_error=0.2)
        assert (profile.guarantee.wrong_unguarded, profile.fitted_with.labeller) == (25, "the judge scripted")
    with pytest.raises(Exception, match="neither CORRECT nor INCORRECT"):
        calibrate(quiz, api, judge=ScriptedModel({}))


@pytest.mark.parametrize("chain", [None, "app:chain"])
def test_a_stated_share_of_contexts_is_degraded(app, api, server, quiz, chain):
    server.reply = lambda body: "item" + re.findall(r"box (\d+)\?", body["messages"][-1]["content"])[-1]
    profile = calibrate(quiz, api, chain=chain, degrade=0.3, max_error=0.5)
    assert (profile.guarantee.rows, profile.guarantee.wrong_unguarded, profile.fitted_with.degraded) == (100, 30, 0.3)
    asked = {body["messages"][-1]["content"] for body in server.requests if not body["temperature"]}
    kinds = Counter(
        len(set(re.findall(r"\d+", text))) for text in asked if not re.search(r"item(\d+).*box \1\?", text, re.DOTALL)
    )
    assert kinds == {1: 20, 2: 10}  # cut or missing, and another box's


def given(tmp_path, labels):
    rows = [
        {"question": f"Box {n:03}?", "contexts": f"item in {n:03}", "response": "item", "correct": label}
        for n, label in enumerate(labels)
    ]
    return write_rows(tmp_path / "given.jsonl", rows), ScriptedModel({"Box": "item"})


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([True] * 20, r"too few: with no wrong answer at all, it takes 22.*lowest error .* About \d+ more"),
        ([True] * 3, r"About \d+ more"),
        ([False] * 50, "Not one scored answer is labelled right.*no error rate at all"),
        ([True, True, False] * 30, "same risk.*More labels are unlikely"),
    ],
)
def test_few_rows_one_class_and_ties_get_plain_messages(tmp_path, labels, cause):
    with pytest.raises(NotCertifiedError, match=cause):
        calibrate(*given(tmp_path, labels), report=tmp_path / "report.html")
    assert "cannot be certified" in (tmp_path / "report.html").read_text()


def test_about_that_many_more_labels_do_certify(tmp_path):
    with pytest.raises(NotCertifiedError) as raised:
        calibrate(*given(tmp_path, [n % 16 != 8 for n in range(64)]))
    rows = 64 + raised.value.more_labels
    assert rows < 400
    assert calibrate(*given(tmp_path, [n % 16 != 8 for n in range(rows)])).guarantee.rows == rows


def test_rows_that_cannot_fit_certify_instead(tmp_path):
    assert calibrate(*given(tmp_path, [True] * 520)).guarantee.rows == 520


def test_an_uncertified_profile_is_written_only_on_request_and_claims_nothing(run, quiz, api, tmp_path):
    command = ("calibrate", quiz, *MODEL, "--max-error", 0.01, "--limit", 12)
    assert "--allow-uncertified" in run(*command, status=1)
    assert not (tmp_path / "profile.json").exists()
    assert "marked as uncertified" in run(*command, "--allow-uncertified")
    assert Profile.load("profile.json").guarantee is None
    with pytest.warns(UncalibratedWarning, match="not certified"):
        assert not Guard(api, profile="profile.json").check("What is in box 1?", "In box 1 is item1.").calibrated


def test_a_bad_last_row_stops_score_before_any_call(api, server, quiz):
    quiz.write_text(quiz.read_text() + '{"question": ""}')
    with pytest.raises(UsageError, match="line 101"):
        score(quiz, api)
    assert server.requests == []


@pytest.fixture
def report(tmp_path):
    attack = "<script>document.title='run'</script><img src=x>{{ 7*7 }}"
    rows = [
        {
            "question": f"Box {n}? {attack}",
            "contexts": f"item {n} {attack}",
            "response": "item" if n % 4 else attack,
            "references": "item",
        }
        for n in range(40)
    ]
    evaluate(write_rows(tmp_path / "rows.jsonl", rows), ScriptedModel({"Box": "item"}), report=tmp_path / "report.html")
    return tmp_path / "report.html"


def test_the_report_is_one_file_in_which_text_stays_text(report):
    page = report.read_text(encoding="utf-8")
    assert (page.count("<svg"), "&lt;script&gt;" in page, "{{ 7*7 }}" in page) == (2, True, True)
    assert not re.search(r'<script|<img|<link|href="[^#]', page)
    assert re.search(r"<td>agreement</td><td[^>]*>100<", page)
