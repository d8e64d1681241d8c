"""The layouts of public data sets, as their authors publish them and as the Hugging Face hub has them."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from guardrail.errors import UsageError
from guardrail_calibration.readers.tables import Records

Plain = Iterator[dict[str, Any]]


def plain_records(records: Records, path: Path) -> Records:
    """A record in no known layout is taken to be plain already."""
    summaries = lru_cache(_summaries)
    for place, record in records:
        name, read = _layout(record, lambda: summaries(path)) if isinstance(record, dict) else ("", None)
        if not read:
            yield place, record
            continue
        try:
            yield from ((f"question {plain['id']}" if "id" in plain else place, plain) for plain in read(record))
        except (KeyError, TypeError, AttributeError) as error:
            raise UsageError(f"{path}, {place}: it is not quite in {name}'s layout ({error!r}).") from None


def _layout(
    record: dict[str, Any], summaries: Callable[[], dict[str, str]]
) -> tuple[str, Callable[[Any], Plain] | None]:
    first = next(iter(record.values()), None)
    if isinstance(record.get("data"), list) and "question" not in record:
        return "SQuAD", _squad
    if {"supporting_facts", "context"} <= record.keys():
        return "HotpotQA", _hotpotqa
    if {"full_text", "qas"} <= record.keys():
        return "Qasper", lambda paper: _qasper(paper["id"], paper)
    if isinstance(first, dict) and "full_text" in first:
        return "Qasper", lambda papers: (row for name, paper in papers.items() for row in _qasper(name, paper))
    if {"document_id", "answer1", "answer2"} <= record.keys():
        return "NarrativeQA", lambda row: _narrativeqa(row, summaries())
    if isinstance(record.get("document"), dict) and "answers" in record:
        return "NarrativeQA", _narrativeqa_on_the_hub
    if {"source", "responses"} <= record.keys():
        return "RAGTruth", _ragtruth
    if "hallucination_labels_processed" in record:
        return "RAGTruth", _ragtruth_on_the_hub
    kinds = {type(value) for value in record.values()}
    if kinds in ({list}, {dict}) and len({len(value) for value in record.values()}) == 1:
        return "a data frame", _by_column
    return "", None


def _by_column(columns: dict[str, Any]) -> Plain:
    """As RAGAS builds its data, and as pandas writes JSON by default."""
    yield from _items(
        {name: list(cells.values()) if isinstance(cells, dict) else cells for name, cells in columns.items()}
    )


def _squad(file: dict[str, Any]) -> Plain:
    for article in file["data"]:
        if "paragraphs" not in article and len(article) > 1:  # plain rows under one key
            yield article
            continue
        for paragraph in article["paragraphs"]:
            for entry in paragraph["qas"]:
                yield {
                    "id": entry["id"],
                    "question": entry["question"],
                    "contexts": [paragraph["context"]],
                    "references": entry["answers"],
                }


def _hotpotqa(row: dict[str, Any]) -> Plain:
    context = row["context"]
    pages = zip(context["title"], context["sentences"], strict=True) if isinstance(context, dict) else context
    name = {"id": row["_id"]} if "_id" in row else {key: row[key] for key in row.keys() & {"id"}}
    contexts = [f"{title}: {''.join(sentences)}" for title, sentences in pages]
    yield {**name, "question": row["question"], "contexts": contexts, "references": [row["answer"]]}


def _qasper(name: str, paper: dict[str, Any]) -> Plain:
    sections = ["\n".join([part["section_name"] or "", *part["paragraphs"]]) for part in _items(paper["full_text"])]
    for entry in _items(paper["qas"]):
        answers = [annotation["answer"] for annotation in _items(entry["answers"])]
        yield {
            "id": entry["question_id"],
            "group": name,
            "question": entry["question"],
            "contexts": [f"{paper['title']}\n{paper['abstract']}", *sections],
            "references": [_qasper_answer(answer) for answer in answers if not answer["unanswerable"]],
        }


def _qasper_answer(answer: dict[str, Any]) -> str:
    spans = ", ".join(span.strip() for span in answer["extractive_spans"])
    return spans or answer["free_form_answer"] or ("Yes" if answer["yes_no"] else "No")


def _items(table: Any) -> Any:
    """The hub stores a list of records as a record of lists."""
    if not isinstance(table, dict):
        return table
    return [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]


def _narrativeqa(row: dict[str, Any], summaries: dict[str, str]) -> Plain:
    story = row["document_id"]
    yield {
        "group": story,
        "question": row["question"],
        "contexts": [summaries[story]],
        "references": [row["answer1"], row["answer2"]],
    }


def _summaries(questions: Path) -> dict[str, str]:
    for path in questions.with_name("summaries.csv"), questions.parent / "third_party/wikipedia/summaries.csv":
        if path.is_file():
            with path.open(encoding="utf-8-sig", newline="") as file:
                return {row["document_id"]: row["summary"] for row in csv.DictReader(file)}
    raise UsageError(f"{questions} has NarrativeQA's questions. Put its summaries.csv in the same folder.")


def _narrativeqa_on_the_hub(row: dict[str, Any]) -> Plain:
    story = row["document"]
    yield {
        "group": story["id"],
        "question": row["question"]["text"],
        "contexts": [story["summary"]["text"]],
        "references": row["answers"],
    }


def _ragtruth(row: dict[str, Any]) -> Plain:
    for answer in row["responses"]:
        plain = _ragtruth_row(row["source"]["question"], row["source"]["passages"], answer["response"])
        yield {**plain, "id": f"{row['source_id']}/{answer['model']}", "correct": not answer["labels"]}


def _ragtruth_on_the_hub(row: dict[str, Any]) -> Plain:
    if row["task_type"] == "QA":
        plain = _ragtruth_row(row["query"], row["context"], row["output"])
        yield {**plain, "id": row["id"], "correct": not any(row["hallucination_labels_processed"].values())}


def _ragtruth_row(question: str, passages: str, response: str) -> dict[str, Any]:
    contexts = [passage.strip() for passage in re.split(r"(?m)^(?=passage \d+:)", passages)]
    return {"group": question, "question": question, "contexts": contexts, "response": response}
