"""The guard's own time for a request: with an instant model, the guarded call less the unguarded one."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import typer
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda, RunnablePassthrough
from langchain_core.tools import tool

from guardrail import Guard
from guardrail_calibration import read_rows
from guardrail_calibration.rows import final_sample
from guardrail_langchain import GuardrailMiddleware, ScriptedChatModel, guard

PROMPT = ChatPromptTemplate.from_template("Answer from this context:\n{context}\n\nQuestion: {question}")
Pair = tuple[Callable[[], Any], Callable[[], Any]]


def contenders(question: str, contexts: list[str], replies: list[str], loop: asyncio.Runner) -> dict[str, Pair]:
    """For each interface, the call without the guard and the call with it."""

    @tool
    def search(query: str) -> str:
        """Search the documents."""
        return "\n\n".join(contexts)

    llm, asked = ScriptedChatModel({question: replies}), {"messages": [("user", question)]}
    found: Any = RunnableLambda(lambda _: [Document(text) for text in contexts])
    joined = found | (lambda documents: "\n\n".join(document.page_content for document in documents))
    chain: Any = {"context": joined, "question": RunnablePassthrough()} | PROMPT | llm | StrOutputParser()
    safe, checker = guard(chain, llm=llm), Guard(llm.engine)
    agents: list[Any] = [create_agent(llm, [search], middleware=used) for used in ([], [GuardrailMiddleware(llm)])]
    return {
        "`Guard.check`": (lambda: None, lambda: checker.check(question, contexts)),
        "`guard()`, `invoke`": (lambda: chain.invoke(question), lambda: safe.invoke(question)),
        "`guard()`, `ainvoke`": (lambda: loop.run(chain.ainvoke(question)), lambda: loop.run(safe.ainvoke(question))),
        "The middleware": (lambda: agents[0].invoke(asked), lambda: agents[1].invoke(asked)),
    }


def milliseconds(call: Callable[[], Any]) -> float:
    started = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - started)


def main(data: Path, rows: int = 100) -> None:
    sample = final_sample(read_rows(data))
    cases = [(passages, form) for passages in (1, 10) for form in ("phrase", "sentence")]
    added: dict[str, dict[tuple[int, str], list[float]]] = {}
    with asyncio.Runner() as loop:
        for index, row in enumerate(sample[:rows]):
            for passages, form in cases:
                contexts = [other.contexts[0] for other in sample[index : index + passages]]
                samples = [*(row.references or ()), "something else"]
                answer = samples[0] if form == "phrase" else f"As far as the sources go, it is {samples[0]}."
                for name, (plain, guarded) in contenders(row.question, contexts, [answer, *samples], loop).items():
                    plain()
                    times = added.setdefault(name, {case: [] for case in cases})
                    times[passages, form].append(milliseconds(guarded) - milliseconds(plain))
    print("| Added ms, median | " + " | ".join(f"{passages} × passage, {form}" for passages, form in cases) + " |")
    for name, times in added.items():
        print(f"| {name} | " + " | ".join(f"{median(values):.1f}" for values in times.values()) + " |")


if __name__ == "__main__":
    typer.run(main)
