"""What reaches a stream, and when."""

import pytest
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import RunnableLambda
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from langgraph.config import get_stream_writer
from langgraph.graph import START, StateGraph

from conftest import QUESTION
from guardrail import UncertainAnswerError
from guardrail_langchain import VERDICT_EVENT, GuardrailMiddleware, guard
from shapes import PROMPT, SHAPES, UNSURE, State, agent, asking, collect, graph, rag, script

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")

DRAFT, SAMPLE = "the blue Danube", "Moselle"
MODES = ["messages", "updates", "values", "custom", "debug"]
WITHHOLDING = [
    {},
    {"on_uncertain": "raise"},
    {"on_uncertain": RunnableLambda(lambda _: {"messages": [("ai", "Forwarded")]})},
    {"on_uncertain": "abstain", "on_error": "flag"},
]
GRAPHS = {
    "middleware": lambda llm, **options: agent(llm, GuardrailMiddleware(**options)),
    "guarded node": lambda llm, **options: graph(llm, guard(PROMPT | llm, llm=llm, **options)),
    "guarded graph": lambda llm, **options: guard(graph(llm), llm=llm, **options),
    "guarded subgraph": lambda llm, **options: (
        StateGraph(State).add_node("inner", guard(agent(llm), llm=llm, **options)).add_edge(START, "inner").compile()
    ),
}


@pytest.fixture(autouse=True)
def disagreeing(server):
    server.most_choices = 10
    script(server, DRAFT, [SAMPLE])


def everything_streamed(chain, input, **options):
    seen = []

    async def note(stream):
        async for item in stream:
            seen.append(item)
            yield

    for drain in (
        lambda: seen.extend(chain.stream(input, **options)),
        lambda: collect(note(chain.astream(input, **options))),
        lambda: collect(note(chain.astream_events(input))),
    ):
        try:
            drain()
        except UncertainAnswerError as error:
            seen.append(error)
    return str(seen)


@pytest.mark.parametrize("options", WITHHOLDING)
@pytest.mark.parametrize("shape", SHAPES)
def test_no_draft_or_sample_reaches_a_chains_streams(llm, shape, options):
    build, input, _ = SHAPES[shape]
    seen = everything_streamed(guard(build(llm.bind(stop=["\n"])), llm=llm.bind(stop=["\n"]), **options), input)
    assert ("Danube" in seen, SAMPLE in seen) == (False, False)
    assert any(sign in seen for sign in ("not sure", "UncertainAnswerError", "Forwarded"))


@pytest.mark.parametrize("options", [WITHHOLDING[0], WITHHOLDING[1]])
@pytest.mark.parametrize("placing", GRAPHS)
def test_no_draft_or_sample_reaches_a_graphs_streams(llm, placing, options):
    seen = everything_streamed(GRAPHS[placing](llm, **options), asking(), stream_mode=MODES, subgraphs=True)
    assert ("Danube" in seen, SAMPLE in seen) == (False, False)
    assert "not sure" in seen or "UncertainAnswerError" in seen


@pytest.mark.parametrize("placing", GRAPHS)
@pytest.mark.parametrize(("samples", "expected"), [([DRAFT], DRAFT), ([SAMPLE], UNSURE)])
def test_the_outcome_reaches_a_messages_stream_once(llm, server, placing, samples, expected):
    script(server, DRAFT, samples)
    streamed = GRAPHS[placing](llm, thresholds={"agreement": 1}).stream(asking(), stream_mode="messages")
    assert "".join(message.text for message, _ in streamed if isinstance(message, AIMessage)) == expected


def test_flagged_tokens_stream_before_any_sample_is_drawn(llm, server):
    safe = guard(rag(llm) | StrOutputParser(), llm=llm, on_uncertain="flag", include_verdict=True)
    *tokens, last = [(chunk, len(server.samples)) for chunk in safe.stream(QUESTION)]
    assert [(chunk["output"], drawn) for chunk, drawn in tokens if chunk["output"]] == [
        ("the", 0),
        (" blue", 0),
        (" Danube", 0),
    ]
    assert (last[0]["verdict"].action, last[0]["verdict"].response) == ("flag", DRAFT)


@pytest.mark.parametrize("placing", [*GRAPHS, "chain"])
def test_the_verdict_follows_the_tokens_as_a_named_event(llm, placing):
    if placing == "chain":
        events = collect(guard(rag(llm), llm=llm, on_uncertain="flag").astream_events(QUESTION))
    else:
        events = collect(GRAPHS[placing](llm, on_uncertain="flag").astream_events(asking()))
    said = [
        event["data"].action if event["name"] == VERDICT_EVENT else event["data"]["chunk"].text
        for event in events
        if event["event"] in ("on_chat_model_stream", "on_custom_event")
    ]
    assert list(filter(None, said)) == ["the", " blue", " Danube", "flag"]
    assert SAMPLE not in str(events)


@pytest.mark.parametrize("placing", ["middleware", "guarded node", "guarded graph"])
def test_a_graphs_custom_stream_has_the_verdict(llm, placing):
    *tokens, (mode, last) = GRAPHS[placing](llm, on_uncertain="flag").stream(
        asking(), stream_mode=["messages", "custom"]
    )
    assert [message.text for _, (message, _) in tokens if message.text][-3:] == ["the", " blue", " Danube"]
    assert (mode, last[VERDICT_EVENT].action) == ("custom", "flag")


@pytest.mark.parametrize("placing", GRAPHS)
def test_tracing_sees_the_draft_and_no_sample(llm, placing):
    tracer = RunCollectorCallbackHandler()
    list(GRAPHS[placing](llm).stream(asking(), {"callbacks": [tracer]}, stream_mode="messages"))

    def replies(run):
        own = [run.outputs["generations"][0][0]["text"]] if run.run_type == "llm" else []
        return own + [reply for child in run.child_runs for reply in replies(child)]

    assert [list(filter(None, replies(root))) for root in tracer.traced_runs] == [[DRAFT]]


def test_a_draft_written_to_the_custom_stream_is_held_back(llm):
    def write(message):
        get_stream_writer()(message.text)
        return message

    seen = everything_streamed(graph(llm, guard(PROMPT | llm | write, llm=llm)), asking(), stream_mode="custom")
    assert ("Danube" in seen, VERDICT_EVENT in seen) == (False, True)
