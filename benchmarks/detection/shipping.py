"""The shipped profiles: certifying their thresholds, and measuring them on final rows."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from benchmarks.data import questions
from benchmarks.detection.corpus import Corpus
from benchmarks.detection.judging import Shipped, findings, named_for, under
from benchmarks.detection.prefitting import Prefitter
from benchmarks.detection.rows import in_other_languages
from guardrail import Profile
from guardrail.panel import Panel
from guardrail.profile import Guarantee
from guardrail_calibration.certification import best_threshold, certify
from guardrail_calibration.degrading import degrade
from guardrail_calibration.labels import is_correct
from guardrail_calibration.outcomes import Outcome, Outcomes
from guardrail_calibration.rows import Row, in_part, question_digest, split
from guardrail_calibration.scorers import SAMPLES
from guardrail_calibration.thresholds import lowest_certifiable_error

_MAX_ERROR, _CONFIDENCE = 0.15, 0.9
_ROWS, _DEGRADED = 256, 0.2
_PROFILE_OF = {"large": "large", "logprobs": "generic", "text": "generic", "small": "small", "observer": "observer"}


def fitted(prefitter: Prefitter) -> dict[str, Profile]:
    own: dict[str, Profile] = {size: prefitter.local(size) for size in prefitter.corpus.models}
    return {"generic": prefitter.generic, "observer": prefitter.observer, **own}


def certifying_rows(corpus: Corpus) -> list[Row]:
    """One question from each of some SQuAD paragraphs that fit nothing, a fifth of them with a bad context."""
    seen = {row.group for _, name in corpus.cells for row in corpus.rows(name, "development")}
    every = split(in_part(questions(corpus.data["squad1"]), "development"), 0)[1]
    return degrade([row for row in every if row.group not in seen][: min(corpus.limit, _ROWS)], _DEGRADED)


def certified(corpus: Corpus) -> dict[str, Profile]:
    profiles, panels = fitted(Prefitter(corpus)), _panels(corpus)
    rows = certifying_rows(corpus)
    for way in "large", "logprobs", "small", "observer":
        name = _PROFILE_OF[way]
        findings(panels[way], profiles[name], rows, samples=SAMPLES)  # in one round, so that each prompt is read once
        found = findings(panels[way], profiles[name], rows, stops_early=False)
        outcomes = Outcomes(
            Outcome.of(row, one, is_correct(row, one.response)) for row, one in zip(rows, found, strict=True)
        )
        target = max(_MAX_ERROR, lowest_certifiable_error(outcomes.risks, outcomes.correct, _CONFIDENCE) or 0)
        guarantee = result if isinstance(result := certify(outcomes, target, _CONFIDENCE), Guarantee) else None
        threshold = guarantee.threshold if guarantee else best_threshold(outcomes, target) or 0.0
        provenance = named_for(panels[way], profiles[name]).fitted_with.model_copy(
            update={"degraded": _DEGRADED, "questions": sorted(map(question_digest, rows))}
        )
        profiles[name] = profiles[name].model_copy(
            update={"fitted_with": provenance, "threshold": threshold, "guarantee": guarantee}
        )
    return profiles


def on_final_rows(corpus: Corpus, shipped: Shipped) -> pd.DataFrame:
    """`certified` is the risk after every stage, and `undegraded` by a profile fitted with no bad contexts."""
    squad, panels = corpus.data["squad1"], _panels(corpus)
    clean, undegraded = corpus.final_squad, fitted(Prefitter(corpus, with_degraded=False))
    tests = {"SQuAD": (clean, list(panels)), "SQuAD, degraded": (degrade(clean, _DEGRADED), list(panels))}
    tests["SQuAD in sentences"] = corpus.sentence_rows("final"), ["text", "observer"]
    if {"german", "chinese"} <= corpus.data.keys():
        translated = in_other_languages(squad, corpus.data["german"], corpus.data["chinese"], corpus.final_limit)
        tests |= {name: (rows, ["large", "text"]) for name, rows in translated.items()}

    def lines(data: str, rows: list[Row], way: str) -> Iterator[dict[str, Any]]:
        panel, profile = panels[way], shipped[_PROFILE_OF[way]]
        at_once, found = findings(panel, profile, rows, samples=SAMPLES), findings(panel, profile, rows)
        otherwise = findings(panel, under(profile, undegraded[_PROFILE_OF[way]]), rows)
        certified = findings(panel, profile, rows, stops_early=False)
        for row, one, whole, other, last in zip(rows, found, at_once, otherwise, certified, strict=True):
            if one.status != "declined":
                about = {"data": data, "way": way, "id": row.id, "group": row.group}
                yield about | {
                    "correct": int(is_correct(row, one.response)),
                    "passed": int(one.status == "trusted"),
                    "risk": one.risk,
                    "at_once": whole.risk,
                    "certified": last.risk,
                    "undegraded": other.risk,
                    "probability": one.signals.get("probability"),
                }

    return pd.DataFrame(line for data, (rows, ways) in tests.items() for way in ways for line in lines(data, rows, way))


def _panels(corpus: Corpus) -> dict[str, Panel]:
    return {
        "large": corpus.benches["large"].panel,
        "logprobs": corpus.behind_an_api(gives_logprobs=True),
        "text": corpus.behind_an_api(gives_logprobs=False),
        "small": corpus.benches["small"].panel,
        "observer": corpus.behind_an_api(gives_logprobs=False, observed=True),
    }
