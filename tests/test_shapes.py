"""Every cell of the docs' table of chain shapes, and what is particular to graphs, agents and conversations."""

import asyncio
import json
from functools import reduce
from operator import add

import pytest
from langchain.agents.structured_output import ProviderStrategy
from langchain_classic.chains import ConversationalRetrievalChain
from langchain_classic.memory import ConversationBufferMemory
from langchain_core.documents import Document
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda, RunnableParallel, RunnablePassthrough
from langchain_openai import OpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

from conftest import CONTEXT, QUESTION, ROOT, SCATTERED
from guardrail import UncertainAnswerError, UsageError
from guardrail_langchain import GuardrailCallback, GuardrailMiddleware, guard
from shapes import (
    DOCUMENT,
    PROMPT,
    SHAPES,
    TOOL_CALL,
    UNSURE,
    Retriever,
    State,
    agent,
    asking,
    collect,
    graph,
    join,
    last_text,
    rag,
    retrieval_qa,
    script,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")

THREAD = {"configurable": {"thread_id": "1"}}
OUTCOMES = [(["Rhine"], "the Rhine"), (SCATTERED, UNSURE)]


def whole(chunks, options):
    return chunks[-1] if options else reduce(add, chunks)


CALLS = {
    "invoke": lambda chain, input, **_: chain.invoke(input),
    "ainvoke": lambda chain, input, **_: asyncio.run(chain.ainvoke(input)),
    "batch": lambda chain, input, **_: chain.batch([input])[0],
    "abatch": lambda chain, input, **_: asyncio.run(chain.abatch([input]))[0],
    "stream": lambda chain, input, **options: whole(list(chain.stream(input, **options)), options),
    "astream": lambda chain, input, **options: whole(collect(chain.astream(input, **options)), options),
}


def call(how, chain, input):
    return CALLS[how](chain, input, **({"stream_mode": "values"} if "messages" in input else {}))


def verdict_of(chain, llm, input=QUESTION, **options):
    return guard(chain, llm=llm, include_verdict=True, **options).invoke(input)["verdict"]


@pytest.fixture(autouse=True)
def honours_n(server):
    server.most_choices = 10


def test_the_table_lists_these_shapes():
    page = (ROOT / "docs/chains.md").read_text()
    assert [shape for shape in SHAPES if f"\n| {shape} |" not in page] == []


@pytest.mark.parametrize("how", CALLS)
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_passes_abstains_flags_and_is_shadowed(llm, server, shape, how):
    build, input, read = SHAPES[shape]
    chain, seen = build(llm), []
    for samples, expected in OUTCOMES:
        script(server, "the Rhine", samples)
        output = call(how, guard(chain, llm=llm, on_verdict=seen.append), input)
        assert read(output) == expected
    plain = chain.invoke(input)
    assert isinstance(plain, type(output))
    assert "the Rhine" not in str(output).replace(CONTEXT, "")
    if isinstance(plain, dict):
        assert output.keys() == plain.keys()
        assert str(output).count(CONTEXT) == str(plain).count(CONTEXT) > 0

    shadow = GuardrailCallback(llm, on_verdict=seen.append)
    for unchanged in (
        guard(chain, llm=llm, on_uncertain="flag", on_verdict=seen.append),
        chain.with_config(callbacks=[shadow]),
    ):
        assert read(call(how, unchanged, input)) == "the Rhine"
    shadow.flush()
    assert [verdict.action for verdict in seen] == ["answer", "abstain", "flag", "abstain"]
    assert all(verdict.response == "the Rhine" and verdict.risk is not None for verdict in seen)


@pytest.mark.parametrize("how", CALLS)
@pytest.mark.parametrize(("samples", "expected"), OUTCOMES)
def test_the_middleware_judges_the_answer_and_not_the_tool_call(llm, server, how, samples, expected):
    script(server, "the Rhine", samples)
    seen = []
    state = call(how, agent(llm, GuardrailMiddleware(on_verdict=seen.append)), asking())
    assert [message.text for message in state["messages"]] == [QUESTION, "", CONTEXT, expected]
    assert [verdict.response for verdict in seen] == ["the Rhine"]
    assert all(CONTEXT in str(body) and "tool" not in str(body) for body in server.samples)


def test_an_agents_checkpoints_never_hold_the_draft_and_follow_ups_keep_their_history(llm, server):
    saver = InMemorySaver()
    safe = agent(llm, GuardrailMiddleware(llm), checkpointer=saver)
    script(server, "the Moselle", SCATTERED)
    safe.invoke(asking(), THREAD)
    server.script("It has 330,000 inhabitants.", ["330,000"])  # from the earlier turn's search
    assert last_text(safe.invoke(asking("And how large is it?"), THREAD)) == "It has 330,000 inhabitants."
    assert [message["content"] for message in server.samples[-1]["messages"][-3:-1]] == [QUESTION, UNSURE]
    assert "Moselle" not in str(list(saver.list(None)))


def test_the_middlewares_other_outcomes(llm, server):
    def answer(question=QUESTION, **options):
        return last_text(agent(llm, GuardrailMiddleware(**options)).invoke(asking(question)))

    script(server, "the Rhine", SCATTERED)
    assert answer(on_uncertain="flag") == "the Rhine"
    assert (
        answer(on_uncertain=RunnableLambda(lambda state: f"Asked: {state['messages'][0].text}")) == f"Asked: {QUESTION}"
    )
    with pytest.raises(UncertainAnswerError):
        answer(on_uncertain="raise")
    server.script("Hello!")
    assert (answer("Hi"), answer("Hi", skip_when=lambda question: question == "Hi")) == (UNSURE, "Hello!")
    server.script("Which Bonn do you mean?")
    assert answer() == "Which Bonn do you mean?"
    with pytest.raises(UsageError, match="no option treshold"):
        GuardrailMiddleware(treshold=1)


@pytest.mark.parametrize(("samples", "passes"), [(["Rhine"], True), (SCATTERED, False)])
def test_structured_output_is_judged(llm, server, samples, passes):
    class River(BaseModel):
        name: str

    script(server, '{"name": "Rhine"}', samples)
    assert guard(rag(llm.with_structured_output(River)), llm=llm).invoke(QUESTION) == River(
        name="Rhine" if passes else UNSURE
    )
    state = agent(llm, GuardrailMiddleware(), response_format=ProviderStrategy(River)).invoke(asking())
    assert state.get("structured_response") == (River(name="Rhine") if passes else None)


def test_a_tool_call_passes_unchecked(llm, server):
    server.script(TOOL_CALL)
    result = guard(rag(llm), llm=llm, include_verdict=True).invoke(QUESTION)
    assert result["output"].tool_calls[0]["name"] == "search"
    assert (result["verdict"].status, result["verdict"].risk, server.samples) == ("unchecked", None, [])


def test_a_chain_that_saves_its_draft_is_refused_with_the_way_out(llm, server):
    remembering = ConversationalRetrievalChain.from_llm(
        llm, Retriever(), memory=ConversationBufferMemory(memory_key="chat_history")
    )
    for chain in (
        graph(llm, checkpointer=InMemorySaver()),
        graph(llm, checkpointer=InMemorySaver()) | last_text,
        remembering,
    ):
        with pytest.raises(UsageError, match="Put the guard inside"):
            guard(chain, llm=llm)

    server.script("the Moselle", SCATTERED)
    inner = (
        RunnableLambda(lambda fields: asking(fields["question"])) | graph(llm) | (lambda state: state["messages"][-1])
    )
    for answering in PROMPT | llm, inner:
        saver = InMemorySaver()
        assert last_text(graph(llm, guard(answering, llm=llm), checkpointer=saver).invoke(asking(), THREAD)) == UNSURE
        assert "Moselle" not in str(list(saver.list(None)))


@pytest.mark.parametrize("answer", ["the Rhine", "Its river is the Rhine."])
def test_a_follow_up_is_sampled_with_its_history(llm, server, answer):
    build, input, read = SHAPES["The same, history-aware"]
    script(server, answer, ["Rhine"])
    assert read(guard(build(llm), llm=llm, signals=["entropy", "resolution_ratio"]).invoke(input)) == answer
    assert len(server.samples) == 2
    assert all("Where is Bonn?" in str(body) and "And which river?" in str(body) for body in server.samples)

    as_text = ChatPromptTemplate.from_template("{history}\n{context}\n{question}") | llm
    guard(as_text, llm=llm).invoke({"history": "Human: Where is Bonn?", "context": CONTEXT, "question": "Its river?"})
    assert "Where is Bonn?" in str(server.samples[-1])


def test_a_withheld_state_keeps_the_conversation(llm, server):
    server.script("the Moselle", SCATTERED)
    turns = [("user", "Where is Bonn?"), ("assistant", "In Germany."), ("user", "And its river?")]
    state = guard(graph(llm), llm=llm).invoke({"messages": turns})
    assert [message.text for message in state["messages"]] == [*(text for _, text in turns), UNSURE]
    assert state["documents"] == [DOCUMENT]


@pytest.mark.parametrize(
    "render",
    [
        str,
        lambda found: json.dumps([document.model_dump() for document in found]),
        lambda found: "".join(f"# {document.metadata['title']}\n{document.page_content}" for document in found),
        lambda found: join(found)[:40],
    ],
)
def test_context_is_read_as_it_was_rendered(llm, server, render):
    found = [Document('Es heißt "Grüße":\nKöln liegt am Rhein. ' * 2, metadata={"title": "Städte"})]
    server.script("Köln")
    verdict = verdict_of(rag(llm, RunnableLambda(lambda _: found) | render), llm, "Was liegt am Rhein?")
    assert (verdict.action, verdict.signals["in_context"]) == ("answer", 1)


def test_where_it_cannot_tell_it_says_so_and_takes_a_selector(llm, server):
    server.reply = lambda body: "yes" if "Grade" in str(body) else "the Rhine"
    writing = ChatPromptTemplate.from_template("{facts} {ask}") | llm | StrOutputParser()
    grading = ChatPromptTemplate.from_template("Grade {reply} by {facts}") | llm | StrOutputParser()
    chain = RunnablePassthrough.assign(facts=lambda _: CONTEXT).assign(reply=writing).assign(result=grading)
    input = {"ask": QUESTION}

    assert "`context_from`" in verdict_of(chain, llm, input).reason
    assert "`answer_from`" in verdict_of(chain, llm, input, context_from="facts").reason
    assert "`answer_from`" in verdict_of(chain, llm, input, context_from="facts", answer_from="typo").reason
    assert server.samples == []
    by_key = {"question_from": "ask", "context_from": "facts", "answer_from": "reply"}
    by_function = {name: lambda input, output, key=key: output[key] for name, key in by_key.items()}
    for selectors in by_key, by_function:
        verdict = verdict_of(chain, llm, input, **selectors)
        assert (verdict.action, verdict.response, verdict.signals["on_topic"] > 0.5) == ("answer", "the Rhine", True)


def test_a_grader_is_not_taken_for_the_answer(llm, server):
    server.reply = lambda body: "yes" if "Grade" in str(body) else "Yes, the Rhine flows there."
    grading = ChatPromptTemplate.from_template("Grade {answer} by {context}") | llm | StrOutputParser()
    chain = RunnableParallel(context=Retriever() | join, question=RunnablePassthrough())
    chain = chain.assign(answer=PROMPT | llm | StrOutputParser()).assign(grade=grading)
    assert verdict_of(chain, llm).response == "Yes, the Rhine flows there."


def test_a_completion_model(server):
    llm = OpenAI(model="test-model", temperature=0)
    for samples, expected in OUTCOMES:
        server.script("the Rhine", samples)
        assert guard(retrieval_qa(llm), llm=llm).invoke(QUESTION)["result"] == expected


@pytest.mark.parametrize("how", CALLS)
def test_an_uncertain_question_is_handed_on(llm, server, how):
    person, seen = RunnableLambda(lambda question: AIMessage(f"Forwarded: {question}")), []
    safe = guard(rag(llm), llm=llm, on_uncertain=person, on_verdict=seen.append)
    for answer, samples, expected in [
        ("the Rhine", ["Rhine"], "the Rhine"),
        ("the Rhine", SCATTERED, f"Forwarded: {QUESTION}"),
        ("the Rhine", [500], f"Forwarded: {QUESTION}"),
        ("Which Bonn?", None, "Which Bonn?"),
    ]:
        server.script(answer, samples)
        assert call(how, safe, QUESTION).text == expected
    assert [verdict.status for verdict in seen] == ["trusted", "uncertain", "failed", "declined"]


def test_replies_that_are_joined_are_judged_together(llm, server):
    server.reply = lambda body: "It is 9999 km long." if "How long" in str(body) else "the Rhine"
    base = rag(llm) | StrOutputParser()
    both = RunnableLambda(lambda question: "\n".join(map(base.invoke, ["How long is Bonn's river?", question])))
    assert guard(both, llm=llm).invoke(QUESTION) == UNSURE


def test_a_history_that_a_function_reaches_is_refused_too(llm):
    saving = agent(llm, checkpointer=InMemorySaver())

    def node(state):
        return saving.invoke(state, THREAD)

    for chain in RunnableLambda(node), StateGraph(State).add_node(node).add_edge(START, "node").compile():
        with pytest.raises(UsageError, match="Put the guard inside"):
            guard(chain, llm=llm)


@pytest.mark.parametrize("turn", [lambda role, text: (role, text), lambda role, text: {"role": role, "content": text}])
def test_turns_keep_their_form_and_a_document_cannot_carry_the_answer(llm, server, turn):
    def step(state):
        answer = rag(llm).invoke(QUESTION).text
        return {"messages": [*state["messages"], turn("assistant", answer)], "notes": [Document(answer)]}

    server.script("the Moselle", SCATTERED)
    state = guard(RunnableLambda(step), llm=llm).invoke({"messages": [turn("user", QUESTION)]})
    assert state == {"messages": [turn("user", QUESTION), turn("assistant", UNSURE)], "notes": [Document(UNSURE)]}


@pytest.mark.parametrize(
    ("context", "marker", "action"),
    [
        (f"Other matters.\n\n{CONTEXT}", "[2]", "answer"),
        (f"Other matters.\n\n{CONTEXT}", "[3]", "abstain"),
        (f"Source ID: 0 {CONTEXT}", "[0]", "answer"),
    ],
)
def test_citations_into_a_context_that_came_as_one_text(llm, server, context, marker, action):
    server.script(f"It is the Rhine {marker}.", ["Rhine"])
    assert verdict_of(rag(llm, RunnableLambda(lambda _: context)), llm).action == action


@pytest.mark.parametrize(
    ("fallback", "status"), [(CONTEXT, "trusted"), ("No relevant documents were found.", "uncertain")]
)
def test_what_stands_in_for_empty_retrieval(llm, fallback, status):
    chain = rag(llm, Retriever() | (lambda found: join(found) or fallback))
    assert verdict_of(chain, llm, "Which river flows through the city?").status == status
