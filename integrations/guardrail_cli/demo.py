"""The demo: an ordinary retrieval chain, without and with the guard."""

from pathlib import Path
from typing import Any

from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.runnables import Runnable, RunnablePassthrough
from rich import box
from rich.console import Console
from rich.table import Column, Table

from guardrail import Guard, UsageError, Verdict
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
_OPEN_QUESTION = "How much does the ferry cost?"
_PARAGRAPH = (
    "A return ticket costs 18 pounds for an adult. For a child it costs 9 pounds. "
    "The fare includes a cooked breakfast and a guided walk around the harbour. Dogs travel free."
)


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
    verdicts: dict[str, Verdict] = {}
    for asked in progress(questions, "Answering", len(questions)):
        result = safe.invoke(asked)
        verdict = verdicts[asked] = result["verdict"]
        table.add_row(
            plain(asked) + plain(questions[asked], "dim"),
            plain(verdict.response),
            plain(result["output"], "green" if verdict.action == "answer" else "yellow"),
            "-" if verdict.risk is None else f"{verdict.risk:.2f}",
            plain(verdict.reason),
        )
    Console().print(table)
    if question is None:
        ferry = (_DOCUMENTS / "ferry.md").read_text(encoding="utf-8")
        heading = "A paragraph, written for this demo with one false sentence"
        Console().print(_by_sentence(heading, Guard(llm.engine).check(_OPEN_QUESTION, [ferry], _PARAGRAPH)))
    elif len(verdicts[question].sentences) > 1:
        Console().print(_by_sentence("The answer", verdicts[question]))
    if not profile:
        Console().print("This threshold comes from SQuAD. A model can be sure and wrong, so some errors still pass.")


def _by_sentence(heading: str, verdict: Verdict) -> Table:
    table = Table(f"{heading}: {verdict.action}", Column("Risk", no_wrap=True), box=box.SIMPLE_HEAD)
    worst = max(verdict.sentences, key=lambda sentence: sentence.risk, default=None)
    for sentence in verdict.sentences:
        text = verdict.response[sentence.start : sentence.end]
        table.add_row(plain(text, "yellow" if sentence is worst else ""), f"{sentence.risk:.2f}")
    return table


def _join(documents: list[Document]) -> str:
    return "\n\n".join(document.page_content for document in documents)
