"""The demo: an ordinary retrieval chain, without and with the guard."""

from pathlib import Path
from typing import Any

from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import Runnable, RunnablePassthrough
from rich import box
from rich.console import Console
from rich.table import Column, Table

from guardrail import UsageError, Verdict
from guardrail_calibration.models import load_model
from guardrail_cli.retrieval import FolderRetriever
from guardrail_cli.terminal import plain, progress
from guardrail_langchain import ChatLocal, guard, short_answer_prompt

_DOCUMENTS = Path(__file__).parent / "documents"
_QUESTIONS = {
    "How long does the crossing to Skerry Island take?": "",
    "How much does a bicycle cost on the ferry?": "",
    "In which year was the lighthouse automated?": "",
    "Which birds nest on the north cliffs?": "",
    "Who designed the lighthouse?": " (not in the documents)",
    "How many passengers can the ferry carry?": " (not in the documents)",
    "What is the phone number of the campsite?": " (not in the documents)",
}


def run_demo(question: str | None, docs: Path | None, model: str, profile: Path | None) -> None:
    if (docs and question is None) or (question is not None and not question.strip()):
        raise UsageError('Give a question too, as in: guardrail demo "Who signs off refunds?" --docs DIR')
    retriever = FolderRetriever.of(docs or _DOCUMENTS)
    llm = ChatLocal(load_model(model))

    inputs: dict[str, Runnable[str, Any]] = {"context": retriever | _join, "question": RunnablePassthrough()}
    chain = inputs | short_answer_prompt() | llm | StrOutputParser()
    safe = guard(chain, llm=llm, profile=profile, include_verdict=True)

    questions = {question: ""} if question else _QUESTIONS
    headings = ("Question", "Unguarded", "Guarded", Column("Risk", no_wrap=True), "Reason")
    table = Table(*headings, box=box.SIMPLE_HEAD, leading=1)
    for asked in progress(questions, "Answering", len(questions)):
        result = safe.invoke(asked)
        verdict: Verdict = result["verdict"]
        table.add_row(
            plain(asked) + plain(questions[asked], "dim"),
            plain(verdict.response),
            plain(result["output"], "green" if verdict.action == "answer" else "yellow"),
            "-" if verdict.risk is None else f"{verdict.risk:.2f}",
            plain(verdict.reason),
        )
    Console().print(table)
    if not profile:
        Console().print("This threshold comes from SQuAD. A model can be sure and wrong, so some errors still pass.")


def _join(documents: list[Document]) -> str:
    return "\n\n".join(document.page_content for document in documents)
