"""The tables of selective answering."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from benchmarks.page import number, table, with_interval
from benchmarks.quality import METRICS
from benchmarks.selective.cells import Cell, mean_draws
from benchmarks.selective.methods import FEWER_LABELS, LABELS, METHODS

_FITTED = ("feature_gaps", "saplma", "lookback_lens")
_ABLATIONS = {
    "feature_gaps": "Feature gaps",
    "honesty": "Honesty alone",
    "context_reliance": "Context reliance alone",
    "context_comprehension": "Context comprehension alone",
    "random_directions": "Random directions",
    "mean_difference": "Mean difference: wrong less right",
    "mean_contrast": "Mean difference: of each contrast",
}
_LABELS = {
    method if labels == LABELS else f"{method}/{labels}": f"{METHODS[method]}, {labels}"
    for method in _FITTED
    for labels in (*FEWER_LABELS, LABELS)
}
_PAPERS_PRR = {  # Llama-3.1-8B on Qasper, HotpotQA and NarrativeQA
    "perplexity": "47.7, 50.8, 57.9",
    "sar": "53.9, 53.5, 59.7",
    "semantic_entropy": "42.7, 47.6, 51.9",
    "saplma": "59.9, 53.0, 47.3",
    "lookback_lens": "–, 53.3, –",
    "feature_gaps": "64.9, 66.6, 59.7",
    "honesty": "62.0, 57.7, 56.7",
    "context_reliance": "43.6, 38.8, −16.9",
    "context_comprehension": "59.6, 66.8, 52.2",
    "random_directions": "34.5, 29.5, 17.4",
    "mean_difference": "48.5, 53.1, 36.6",
}


def tables(cells: list[Cell]) -> dict[str, str]:
    cross_fitted = [cell for cell in cells if cell.is_cross_fitted]
    return {
        "cells": _cells(cells),
        **{metric: _by_cell(cells, METHODS, metric, _PAPERS_PRR if metric == "prr" else None) for metric in METRICS},
        "margins": _margins(cells),
        "cost": _cost(cells),
        "ablations": _by_cell(cross_fitted, _ABLATIONS, papers=_PAPERS_PRR),
        "labels": _by_cell(cross_fitted, _LABELS),
        "transfer": _transfer(cells),
    }


def _cells(cells: list[Cell]) -> str:
    def row(cell: Cell) -> list[object]:
        mean = cell.lines.reindex(columns=["correct", "labels", "prompt_tokens", "answer_tokens"]).mean()
        counts = len(cell.lines), *map(cell.dropped.count, ("declined", "too long")), cell.lines.group.nunique()
        return [cell, *counts, number(100 * mean.correct), *map(number, mean.iloc[1:])]

    header = ["Rows scored", "Declined", "Too long", "Groups", "% right", "Labels to fit on"]
    return table(["Cell", *header, "Prompt tokens", "Answer tokens"], map(row, cells))


def _by_cell(
    cells: list[Cell], columns: Mapping[str, str], metric: str = "prr", papers: Mapping[str, str] | None = None
) -> str:
    def row(column: str) -> list[str]:
        draws = [*(cell.draws(column, metric) for cell in cells), mean_draws(cells, column, metric)]
        return [columns[column], *map(with_interval, draws), *([papers.get(column, "")] if papers else [])]

    return table(["", *map(str, cells), "Mean", *(["The paper"] if papers else [])], map(row, columns))


def _margins(cells: list[Cell]) -> str:
    ours, others = mean_draws(cells, "feature_gaps"), {**METHODS, **_ABLATIONS}
    del others["feature_gaps"]
    rows = ([label, with_interval(ours - mean_draws(cells, column))] for column, label in others.items())
    return table(["Against", "Feature gaps' lead in mean PRR"], rows)


def _cost(cells: list[Cell]) -> str:
    counted = ["sample_tokens", "baseline_tokens", "nli_pairs", "similarity_pairs"]
    mean = pd.concat(cell.lines.reindex(columns=counted) for cell in cells).mean()
    sampled = mean.sample_tokens
    costs = [
        ("Perplexity, sequence log-probability", 0, 0, 0),
        ("Confidence, entropy", sampled, 0, 0),
        ("Resolution ratio", sampled + mean.baseline_tokens, 0, 0),
        ("Semantic entropy", sampled, mean.nli_pairs, 0),
        ("SAR", sampled, mean.similarity_pairs, 0),
        ("SAPLMA, LookBackLens, feature gaps", 0, 0, LABELS),
    ]
    rows = ([name, number(tokens), number(pairs), labels] for name, tokens, pairs, labels in costs)
    return table(["Beyond the answer", "Tokens sampled", "Pairs for a helper model", "Labels to fit on"], rows)


def _transfer(cells: list[Cell]) -> str:
    pairs = [(cell, name.partition("@")[2]) for cell in cells for name in cell.lines if name.startswith("saplma@")]
    draws = [[cell.draws(f"{method}@{source}") for method in _FITTED] for cell, source in pairs]
    rows = [[cell, source, *map(with_interval, own)] for (cell, source), own in zip(pairs, draws, strict=True)]
    if sound := [own for (cell, _), own in zip(pairs, draws, strict=True) if not cell.is_thin]:
        means = np.mean(sound, axis=0)
        rows += [
            ["Mean", "", *map(with_interval, means)],
            ["Feature gaps' lead", "", "", *map(with_interval, means[0] - means[1:])],
        ]
    return table(["Tested on", "Fitted on", *(METHODS[method] for method in _FITTED)], rows)
