"""`guard()` around real LCEL chains."""

import asyncio
import json
import uuid
from operator import itemgetter

import pytest
from langchain_core.caches import InMemoryCache
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import JsonOutputParser, StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda, RunnableParallel, RunnablePassthrough
from langchain_core.runnables.history import RunnableWithMessageHistory
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langchain_openai import ChatOpenAI

from conftest import CONTEXT, QUESTION, SCATTERED
from guardrail import Guard, UncertainAnswerError, UsageError
from guardrail_langchain import ChatLocal, guard, short_answer_prompt
from shapes import DOCUMENT, PROMPT, UNSURE, Retriever, collect, join, rag


def test_a_short_answer_is_sampled_from_the_chains_own_prompt(llm, server):
    guard(rag(llm), llm=llm).invoke(QUESTION)
    assert [body["messages"] for body in server.samples] == [server.requests[0]["messages"]] * 2


def test_flagging_raising_and_another_message(llm, server):
    server.script("the Rhine", SCATTERED)
    chain, seen, run_id = rag(llm) | StrOutputParser(), [], uuid.uuid4()
    flagging = guard(chain, llm=llm, on_uncertain="flag", on_verdict=seen.append)
    assert flagging.invoke(QUESTION, {"run_id": run_id}) == "the Rhine"
    assert [(verdict.action, verdict.id) for verdict in seen] == [("flag", str(run_id))]
    assert guard(chain, llm=llm, abstention="Ask {us}.").invoke(QUESTION) == "Ask {us}."
    with pytest.raises(UncertainAnswerError):
        guard(chain, llm=llm, on_uncertain="raise").invoke(QUESTION)


def test_the_items_of_a_batch_stay_apart(llm, server):
    server.reply = lambda body: "the Rhine" if "n" not in body else "Rhine"
    guard(rag(llm), llm=llm).invoke(QUESTION)
    safe = guard(rag(llm) | StrOutputParser(), llm=llm, include_verdict=True)
    questions = [QUESTION, "Which river flows through Ulm?"] * 3
    for results in safe.batch(questions), asyncio.run(safe.abatch(questions)):
        assert [result["output"] for result in results] == ["the Rhine", UNSURE] * 3
        assert [result["verdict"].usage.calls for result in results] == [2, 0] * 3
        assert len({result["verdict"].id for result in results}) == 6


def test_a_withheld_message_keeps_nothing_of_the_answer(llm, server):
    logprobs = {"content": [{"token": "Danube", "logprob": -1, "top_logprobs": []}]}
    server.script({"message": {"content": "Danube"}, "logprobs": logprobs}, ["Rhine"])
    assert "Danube" in str(rag(llm).invoke(QUESTION).response_metadata)
    assert guard(rag(llm), llm=llm).invoke(QUESTION) == AIMessage(UNSURE)


def test_a_withheld_dict_keeps_its_sources(llm, server):
    server.script("Rhine", SCATTERED)
    chain = (
        RunnableParallel(documents=Retriever(), question=RunnablePassthrough())
        .assign(
            context=lambda x: join(x["documents"]), sources=lambda x: [d.metadata["source"] for d in x["documents"]]
        )
        .assign(raw=PROMPT | llm)
        .assign(answer=lambda x: x["raw"].text, page=lambda x: {"html": f"<b>{x['raw'].text.upper()}</b>"})
    )
    assert guard(chain, llm=llm).invoke(QUESTION) == {
        **{"documents": [DOCUMENT], "question": QUESTION, "context": CONTEXT, "sources": ["rhine.md"]},
        **{"raw": AIMessage(UNSURE), "answer": UNSURE, "page": {"html": UNSURE}},
    }


def test_every_field_of_a_parsed_answer_is_withheld(llm, server):
    server.script(json.dumps({"river": "Danube", "why": "Die Donau fließt\ndort", "km": 2850}), SCATTERED)
    output = guard(rag(llm) | JsonOutputParser(), llm=llm).invoke(QUESTION)
    assert output == {"river": UNSURE, "why": UNSURE, "km": None}


def test_an_output_with_no_place_for_a_message_is_not_let_through(llm, server):
    server.script("1815", SCATTERED)
    with pytest.raises(UsageError, match="no place"):
        guard(rag(llm) | StrOutputParser() | int, llm=llm).invoke(QUESTION)


def test_the_verdict_is_about_what_the_user_would_see(llm):
    def shown(step):
        return guard(rag(llm) | StrOutputParser() | step, llm=llm).invoke(QUESTION)

    assert shown(lambda text: f"Answer: {text} [rhine.md]") == "Answer: the Rhine [rhine.md]"
    assert shown(lambda text: "the Danube") == UNSURE
    assert shown(lambda text: {"reply": "the Danube"}) == {"reply": UNSURE}
    assert shown(lambda text: {"reply": text}) == {"reply": "the Rhine"}
    assert shown(FakeListChatModel(responses=["Not the Rhine: the Danube."]) | StrOutputParser()) == UNSURE


def test_an_answer_from_an_unseen_model_or_put_into_the_input_is_withheld(llm, server):
    unseen = RunnablePassthrough.assign(reply=lambda _: "Danube").assign(size=lambda x: len(x["reply"]))
    assert guard(unseen, llm=llm).invoke({"question": QUESTION}) == {
        "question": QUESTION,
        "reply": UNSURE,
        "size": None,
    }

    def append(state):
        state["messages"].append(rag(llm).invoke(state["question"]))
        return state

    server.script("Danube", SCATTERED)
    assert "Danube" not in str(guard(RunnableLambda(append), llm=llm).invoke({"question": QUESTION, "messages": []}))


@pytest.mark.parametrize(
    "context",
    [
        Retriever(),
        Retriever() | (lambda documents: join(documents)[:48]),
        RunnableLambda(lambda question: CONTEXT),
        RunnableLambda(lambda question: [DOCUMENT]) | join,
    ],
)
def test_context_is_found_in_other_forms(llm, context):
    assert guard(rag(llm, context), llm=llm, include_verdict=True).invoke(QUESTION)["verdict"].action == "answer"


def test_a_query_rewrite_is_not_taken_for_the_answer(llm, server):
    server.reply = lambda body: "the Rhine" if CONTEXT in body["messages"][0]["content"] else "Bonn river"
    chain = rag(llm, llm | StrOutputParser() | Retriever() | join) | StrOutputParser()
    assert guard(chain, llm=llm).invoke(QUESTION) == "the Rhine"


def test_context_that_cannot_be_found_fails_closed(llm, server):
    forgetful = rag(llm, prompt=ChatPromptTemplate.from_template("{question}"))
    for chain in llm, forgetful, RunnableLambda(lambda question: "the Rhine"):
        verdict = guard(chain, llm=llm, include_verdict=True).invoke(QUESTION)["verdict"]
        assert (verdict.action, verdict.status, verdict.risk, server.samples) == ("abstain", "failed", None, [])
    assert guard(llm, llm=llm, skip_when=lambda question: question == "Hi").invoke("Hi").text == "the Rhine"


def test_the_chains_own_words_of_declining_pass_through(llm, server):
    server.script("The context does not say.")
    result = guard(rag(llm) | StrOutputParser(), llm=llm, include_verdict=True).invoke("Which river is in Ulm?")
    assert (result["output"], result["verdict"].action) == ("The context does not say.", "abstain")


def test_the_chains_own_exception_passes_through(llm):
    error = KeyError("index offline")

    def fail(question):
        raise error

    with pytest.raises(KeyError) as raised:
        guard(rag(llm, RunnableLambda(fail)), llm=llm).invoke(QUESTION)
    assert raised.value is error


def test_the_users_model_is_left_alone_and_its_cache_and_seed_do_not_fake_agreement(server):
    server.script("the Rhine", SCATTERED)
    llm = ChatOpenAI(model="test-model", temperature=0, seed=7, top_p=0.01, cache=InMemoryCache(), streaming=True)
    before = llm.model_dump(), llm.cache
    bound = llm.bind(temperature=0, stop=["\n"], extra_body={"seed": 7, "user_tier": 5})
    assert guard(rag(bound) | StrOutputParser(), llm=bound).invoke(QUESTION) == UNSURE
    sent = [
        (body["temperature"], body.get("seed") or body.get("top_p"), body["stop"], body["user_tier"])
        for body in server.samples
    ]
    assert sent == [(0.7, None, ["\n"], 5)] * 2
    assert (llm.model_dump(), llm.cache) == before


def test_no_draft_or_sample_reaches_an_event_stream_and_tracing_goes_on(llm, server):
    server.script("Danube", ["Moselle"])
    bound, tracer = llm.bind(stop=["\n"]), RunCollectorCallbackHandler()
    safe = guard((rag(bound) | StrOutputParser()).with_config(tags=["rag"]), llm=bound)
    events = collect(safe.astream_events(QUESTION, {"callbacks": [tracer]}))
    assert events[-1]["data"]["output"] == UNSURE
    assert "Danube" not in str(events)
    assert "Moselle" not in str(events)
    assert tracer.traced_runs[0].child_runs[0].outputs == {"output": "Danube"}


@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_history_saves_the_abstention_and_not_the_answer(llm, server):
    server.script("Danube", SCATTERED)
    history, chain = InMemoryChatMessageHistory(), itemgetter("question") | rag(llm)

    def remembering(chain):
        return RunnableWithMessageHistory(
            chain, lambda _: history, input_messages_key="question", history_messages_key="history"
        )

    remembering(guard(chain, llm=llm)).invoke({"question": QUESTION}, {"configurable": {"session_id": "1"}})
    assert [message.text for message in history.messages] == [QUESTION, UNSURE]
    for inside_out in remembering(chain), RunnablePassthrough.assign(answer=remembering(chain) | StrOutputParser()):
        with pytest.raises(UsageError, match="Put the guard inside"):
            guard(inside_out, llm=llm)


@pytest.mark.parametrize("call", ["invoke", "ainvoke"])
def test_a_local_chains_work_is_not_computed_twice(local, passes, call):
    llm, options = ChatLocal(local), {"thresholds": {"probability": 0.0}}
    chain = rag(llm, prompt=short_answer_prompt()) | StrOutputParser()
    answer, unguarded = chain.invoke(QUESTION), list(passes)
    passes.clear()
    result = getattr(guard(chain, llm=llm, include_verdict=True, **options), call)(QUESTION)
    result = asyncio.run(result) if call == "ainvoke" else result
    assert (result["output"], passes) == (answer, unguarded)
    assert result["verdict"].signals == pytest.approx(Guard(local, **options).check(QUESTION, CONTEXT).signals)


@pytest.mark.parametrize("call", ["batch", "abatch"])
def test_a_local_batch_shares_its_work_and_gives_each_rows_own_verdict(local, passes, call):
    llm = ChatLocal(local, max_tokens=8)
    safe = guard(short_answer_prompt() | llm, llm=llm, include_verdict=True, samples=3)
    inputs = [{"question": "Who won?", "context": f"{name} won the race."} for name in ("Anna", "Boris", "Carla")]
    alone, tokens = [safe.invoke(one)["verdict"] for one in inputs], sum(passes)
    passes.clear()
    results = getattr(safe, call)(inputs)
    together = [result["verdict"] for result in (asyncio.run(results) if call == "abatch" else results)]
    assert [verdict.response for verdict in together] == [verdict.response for verdict in alone]
    assert [verdict.risk for verdict in together] == pytest.approx([verdict.risk for verdict in alone], abs=1e-3)
    assert sum(passes) < tokens / 2


def test_chat_local_samples_afresh_and_refuses_what_it_would_ignore(local):
    llm = ChatLocal(local, temperature=2, max_tokens=4)
    assert llm.invoke("Name a word.").text != llm.invoke("Name a word.").text
    with pytest.raises(UsageError, match="top_p"):
        llm.invoke("Hi", top_p=0.5)
