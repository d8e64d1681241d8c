"""The tables of finding wrong answers."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import scores
from benchmarks.page import bootstrap, model_label, number, table, with_interval
from benchmarks.quality import auroc_alone, prr_alone
from benchmarks.selective.cells import Cell
from benchmarks.selective.methods import METHODS
from guardrail_calibration.metrics import Floats, Labels

_GUARDS = {
    "guard": "**The guard, 256 labels**",
    "guard_at_once": "The same, with all ten samples",
    "guard_unseen": "The guard, no labels",
}
_BASELINES = {
    **{name: METHODS[name] for name in ("perplexity", "sequence_logprob", "confidence", "entropy")},
    "saplma_public": "SAPLMA, public rows and 256 labels",
}
_ELSEWHERE = ("semantic_entropy", "sar", "lookback_lens", "feature_gaps")
_TEXT = {
    "guard": "**The guard**",
    "guard_at_once": "The guard, with all ten samples",
    "uqlm_cosine_sim": "UQLM, cosine similarity",
    "uqlm_exact_match": "UQLM, exact match",
    "uqlm_noncontradiction": "UQLM, non-contradiction",
}
_ACCESS = {
    "base": "No model",
    "samples": "Samples",
    "nli": "NLI",
    "observer": "Observer",
    "observer_nli": "Observer and NLI",
}
_PLAIN = {"length": "Length", "unseen_words": "Unseen words"}
_WAYS = {
    "large": "1.7B, local",
    "logprobs": "1.7B, API with log-probabilities",
    "text": "1.7B, API with text",
    "observer": "1.7B, observed",
    "small": "360M, local",
}
_UQLM_CALLS = 5


def tables(folder: Path, compared: list[Cell]) -> dict[str, str]:
    """`compared` are the cells of selective answering, whose slower methods are not run again."""
    saved = {path.stem: scores.load(path) for path in folder.glob("*.csv")}
    cells, paragraphs = saved["cells"], saved["paragraphs"]
    found = {f"cells_{part}": _cells(own, compared * (part == "development")) for part, own in cells.groupby("part")}
    return found | {
        "text": _text(saved["text"]),
        "billed": _billed(saved["text"]),
        "observed": _observed(saved["observed"]),
        "paragraphs": _paragraphs(paragraphs, saved["sentences"]),
        "writers": _by_writer(paragraphs[paragraphs.data == "ragtruth"]),
        "withheld": _withheld(paragraphs),
        "shipped": _shipped(saved["shipped"]) if "shipped" in saved else "",
    }


def _draws(lines: pd.DataFrame, column: str, metric: Callable[[Floats, Labels], list[float]] = prr_alone) -> Floats:
    values, correct = lines[column].to_numpy(float), lines.correct.to_numpy(bool)
    return bootstrap(lambda at: metric(values[at], correct[at]), lines.group)[:, 0]


def _with_means(header: list[str], draws: Mapping[str, Floats], ours: list[str], theirs: list[str]) -> str:
    """For each row, the draws of each column. The rows of `ours` get their lead over the best of `theirs`."""
    every = {name: np.array([*own, own.mean(axis=0)]) for name, own in draws.items()}
    rivals = np.array([every[name] for name in theirs])
    best = rivals[np.nan_to_num(rivals[:, :, 0], nan=-np.inf).argmax(axis=0), range(len(header) + 1)]
    every |= {f"Lead over the best: {name.strip('*')}": every[name] - best for name in ours}
    return table(["", *header, "Mean"], ([name, *map(with_interval, own)] for name, own in every.items()))


def _cells(lines: pd.DataFrame, compared: list[Cell]) -> str:
    cells = {f"{model_label(model)} {data}": own for (model, data), own in lines.groupby(["model", "data"], sort=False)}
    named = {f"{cell.model} {cell.data}": cell for cell in compared}
    draws = {
        label: np.array([_draws(own, column) for own in cells.values()])
        for column, label in (_GUARDS | _BASELINES).items()
    }
    if cells.keys() <= named.keys():
        draws |= {f"{METHODS[one]} ‡": np.array([named[name].draws(one) for name in cells]) for one in _ELSEWHERE}
    header = [f"{name}: {own.correct.sum()} of {len(own)} right" for name, own in cells.items()]
    return _with_means(header, draws, list(draws)[:1], list(draws)[len(_GUARDS) :])


def _text(lines: pd.DataFrame) -> str:
    def of_part(own: pd.DataFrame) -> str:
        cells = dict(list(own.groupby("data", sort=False)))
        draws = {label: np.array([_draws(one, name) for one in cells.values()]) for name, label in _TEXT.items()}
        header = [f"{name}, {own.part.iloc[0]}" for name in cells]
        return _with_means(header, draws, list(draws)[:2], list(draws)[2:])

    return "\n\n".join(of_part(own) for _, own in lines.groupby("part"))


def _billed(lines: pd.DataFrame) -> str:
    def row(own: pd.DataFrame) -> list[str]:
        theirs = (_UQLM_CALLS * (own.prompt_tokens + own.sample_tokens)).sum()
        prompts = own.samples, own.rounds
        ours = ((count * own.prompt_tokens + own.samples * own.sample_tokens).sum() for count in prompts)
        counts = number(own.samples.mean(), 2), number(own.rounds.mean(), 2), number(own.rounds.median())
        return [*counts, *(number(tokens / theirs, 2) for tokens in ours)]

    header = ["Samples", "Rounds", "Median rounds", "Share of UQLM's tokens, `n` ignored", "The same, `n` works"]
    return table(["", *header], ([", ".join(names), *row(own)] for names, own in lines.groupby(["part", "data"])))


def _observed(lines: pd.DataFrame) -> str:
    def row(own: pd.DataFrame) -> list[object]:
        return [len(own), *(with_interval(_draws(own, name, auroc_alone)) for name in ("observer", "sequence_logprob"))]

    rows = ([", ".join(names), *row(own)] for names, own in lines.groupby(["data", "part"], sort=False))
    return table(["", "Answers", "Observer", "Its sequence log-probability alone"], rows)


def _aurocs(sets: Mapping[str, pd.DataFrame]) -> str:
    rows = (
        [label, *(with_interval(_draws(own, name, auroc_alone), 1) for own in sets.values())]
        for name, label in (_ACCESS | _PLAIN).items()
    )
    return table(["", *(f"{name}: {(1 - own.correct).sum()} of {len(own)} wrong" for name, own in sets.items())], rows)


def _paragraphs(answers: pd.DataFrame, sentences: pd.DataFrame) -> str:
    units = {"answers": answers, "sentences": sentences}
    return _aurocs(
        {
            f"{unit} of {', '.join(names)}": own
            for unit, lines in units.items()
            for names, own in lines.groupby(["data", "part"])
        }
    )


def _by_writer(lines: pd.DataFrame) -> str:
    return _aurocs(dict(list(lines.groupby(lines.id.str.partition("/")[2]))))


def _withheld(lines: pd.DataFrame) -> str:
    def row(own: pd.DataFrame) -> list[object]:
        return [len(own), *(f"{1 - own[f'{way}_passed'].mean():.0%}" for way in _ACCESS)]

    kinds = lines.correct.map({1: "faithful", 0: "marked"}).where(
        lines.data != "written", lines.id.str.split("/").str[-1]
    )
    rows = ([", ".join(names), *row(own)] for names, own in lines.groupby(["data", "part", kinds]))
    return table(["Withheld", "Answers", *_ACCESS.values()], rows)


def _shipped(lines: pd.DataFrame) -> str:
    def figures(own: pd.DataFrame) -> Iterator[str]:
        right, passed = own.correct == 1, own.passed == 1
        yield from (number(100 * share) for share in (1 - right.mean(), passed.mean(), 1 - right[passed].mean()))
        yield number(100 * (1 - passed[right].mean()))
        yield with_interval(_draws(own, "risk"))
        for column in "at_once", "undegraded", "improbability":
            yield number(prr_alone(own[column].to_numpy(float), right.to_numpy())[0]) if own[column].any() else "–"

    header = ["Answers", "% wrong", "% passed", "% wrong of those", "% withheld of the right", "PRR"]
    others = ["With all ten samples", "Fitted with no bad contexts", "Log-probability"]
    by_way = lines.assign(improbability=-lines.probability).groupby(["data", "way"], sort=False)
    rows = ([data, _WAYS[way], len(own), *figures(own)] for (data, way), own in by_way)
    return table(["", "Model", *header, *others], rows)
