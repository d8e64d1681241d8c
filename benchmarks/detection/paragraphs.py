"""Paragraphs by other models, judged with each kind of access: the whole answer, and each of its sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from benchmarks.access import BehindAnApi
from benchmarks.detection.corpus import Corpus
from benchmarks.detection.judging import Shipped, findings, under
from benchmarks.detection.prefitting import Prefitter
from benchmarks.detection.rows import Marks
from guardrail.panel import Panel
from guardrail.policy import Finding
from guardrail.text.claims import claims
from guardrail.text.terms import known_terms, terms
from guardrail.text.words import words
from guardrail_calibration.rows import Part, Row
from guardrail_calibration.weights import folds

Lines = list[dict[str, Any]]


def paragraphs(corpus: Corpus, shipped: Shipped, parts: list[Part]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Development rows meet profiles that were fitted without their question, under the shipped thresholds."""
    data = {name: corpus.paragraph_rows(name) for name in ("ragtruth", "written")}
    rows = [(name, row) for name, (own, _) in data.items() for row in own]
    marks = {name: spans for _, own in data.values() for name, spans in own.items()}
    lines: Lines = []
    for _, own in folds([row.group for _, row in rows]):
        tested = [rows[at] for at in own]
        others = Prefitter(corpus, without_groups={row.group for _, row in tested})
        fitted = {"generic": others.generic, "observer": others.observer}
        profiles = {name: under(shipped[name], profile) for name, profile in fitted.items()}
        lines += _judged(corpus, profiles, tested, marks, "development")
    if "final" in parts:
        final, marks = corpus.paragraph_rows("ragtruth", "final")
        corpus.paragraphs("ragtruth", "final")  # all the evidence at once, so that each context is read once
        lines += _judged(corpus, shipped, [("ragtruth", row) for row in final], marks, "final")
    return pd.DataFrame(one for one in lines if "at" not in one), pd.DataFrame(one for one in lines if "at" in one)


def _judged(
    corpus: Corpus, profiles: Shipped, rows: list[tuple[str, Row]], marks: Marks, part: Part
) -> Iterator[dict[str, Any]]:
    model = BehindAnApi(corpus.benches["small"].stored["model"], gives_logprobs=False)
    observer, nli = corpus.observer.panel.observer, corpus.observer.panel.nli
    panels = {
        "base": Panel(None),
        "samples": Panel(model),
        "nli": Panel(None, nli=nli),
        "observer": Panel(None, observer),
        "observer_nli": Panel(None, observer, nli),
    }
    found = {
        way: findings(panel, profiles["observer" if panel.observer else "generic"], [row for _, row in rows])
        for way, panel in panels.items()
    }
    for at, (name, row) in enumerate(rows):
        own, reply = {way: every[at] for way, every in found.items()}, row.response or ""
        if own["base"].status == "declined":
            continue
        about = {"data": name, "id": row.id, "group": row.group, "part": part}
        risks = {way: finding.risk for way, finding in own.items()}
        passed = {f"{way}_passed": int(finding.status == "trusted") for way, finding in own.items()}
        yield about | {"correct": int(bool(row.correct))} | _plain_signals(row, reply) | risks | passed
        for place, claim in enumerate(claims(reply) if own["base"].sentences else ()):
            is_marked = any(start < claim.end and claim.start < end for start, end in marks[str(row.id)])
            risks = {way: _risk_at(finding, place) for way, finding in own.items()}
            yield about | {"at": place, "correct": int(not is_marked)} | _plain_signals(row, claim.text) | risks


def _risk_at(finding: Finding, place: int) -> float | None:
    return finding.sentences[place].risk if finding.sentences else None


def _plain_signals(row: Row, text: str) -> dict[str, int]:
    known = known_terms(" ".join([row.question, *row.contexts]))
    return {"length": len(words(text)), "unseen_words": len(set(terms(text)) - known)}
