"""Real chains of each shape, over one document."""

import asyncio
from operator import itemgetter
from typing import Annotated, TypedDict

from langchain.agents import create_agent
from langchain_classic.chains import RetrievalQA, create_history_aware_retriever, create_retrieval_chain
from langchain_classic.chains.combine_documents import create_stuff_documents_chain
from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tools import create_retriever_tool
from langgraph.graph import START, StateGraph, add_messages

from conftest import CONTEXT, QUESTION

PROMPT = ChatPromptTemplate.from_template("Use this:\n{context}\n\nQ: {question}")
DOCUMENT = Document(CONTEXT, metadata={"source": "rhine.md"})
UNSURE = "I'm not sure."
TOOL_CALL = {
    "message": {
        "content": None,
        "tool_calls": [
            {
                "index": 0,
                "id": "1",
                "type": "function",
                "function": {"name": "search", "arguments": '{"query": "Bonn"}'},
            }
        ],
    },
    "finish_reason": "tool_calls",
}


class Retriever(BaseRetriever):
    def _get_relevant_documents(self, query):
        return [DOCUMENT] if "Bonn" in query else []


class State(TypedDict, total=False):
    messages: Annotated[list, add_messages]
    documents: list
    grade: str


def join(documents):
    return "\n\n".join(document.page_content for document in documents)


def rag(llm, context=None, prompt=PROMPT):
    return {"context": context or Retriever() | join, "question": RunnablePassthrough()} | prompt | llm


def retrieval_chain(llm, history_aware=False):
    turns = [("placeholder", "{chat_history}"), ("human", "{input}")]
    retriever = Retriever()
    if history_aware:
        retriever = create_history_aware_retriever(llm, retriever, ChatPromptTemplate([("system", "Rewrite."), *turns]))
    answering = create_stuff_documents_chain(llm, ChatPromptTemplate([("system", "Use this:\n{context}"), *turns]))
    return create_retrieval_chain(retriever, answering)


def retrieval_qa(llm):
    return RetrievalQA.from_chain_type(llm, retriever=Retriever(), return_source_documents=True)


def graph(llm, answering=None, **options):
    """With no prompt template, unless `answering` has one."""

    def retrieve(state):
        return {"documents": Retriever().invoke(" ".join(message.text for message in state["messages"]))}

    def generate(state):
        if answering:
            return {
                "messages": [
                    answering.invoke({"context": join(state["documents"]), "question": state["messages"][-1].text})
                ]
            }
        return {"messages": [llm.invoke([("system", f"Use this:\n{join(state['documents'])}"), *state["messages"]])]}

    return StateGraph(State).add_sequence([retrieve, generate]).add_edge(START, "retrieve").compile(**options)


def agent(llm, *middleware, **options):
    return create_agent(
        llm, [create_retriever_tool(Retriever(), "search", "Search.")], middleware=middleware, **options
    )


def script(server, answer, samples=None):
    """The model also rewrites a query when told to, and searches first when it has tools."""
    server.script(answer, samples)
    answering = server.reply

    def reply(body):
        if body["messages"][0]["content"] == "Rewrite.":
            return "Bonn river"
        return TOOL_CALL if body.get("tools") and body["messages"][-1]["role"] == "user" else answering(body)

    server.reply = reply


def asking(question=QUESTION):
    return {"messages": [("user", question)]}


def last_text(state):
    return state["messages"][-1].text


def collect(stream):
    async def gather():
        return [item async for item in stream]

    return asyncio.run(gather())


# For each: how to build it, its input, and how to read the answer from its output.
SHAPES = {
    "LCEL, to a string": (lambda llm: rag(llm) | StrOutputParser(), QUESTION, str),
    "LCEL, to a message": (rag, QUESTION, lambda message: message.text),
    "`create_retrieval_chain`": (retrieval_chain, {"input": QUESTION}, itemgetter("answer")),
    "The same, history-aware": (
        lambda llm: retrieval_chain(llm, history_aware=True),
        {"input": "And which river?", "chat_history": [("human", "Where is Bonn?"), ("ai", "In Germany.")]},
        itemgetter("answer"),
    ),
    "`RetrievalQA`": (retrieval_qa, {"query": QUESTION}, itemgetter("result")),
    "A LangGraph graph": (graph, asking(), last_text),
    "`create_agent`, wrapped": (agent, asking(), last_text),
}
