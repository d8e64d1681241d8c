"""Short answers: each model's own on each data set, and the large one's by their text alone and by the observer."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.counting import papers_stats
from benchmarks.data import labelled
from benchmarks.detection.corpus import Seen, Size
from benchmarks.detection.judging import Shipped, findings, risks, under
from benchmarks.detection.prefitting import Prefitter
from benchmarks.detection.uqlm import Uqlm
from benchmarks.saplma import Saplma, Views, upper_layers
from benchmarks.selective.methods import LABELS
from guardrail.panel import Panel
from guardrail.policy import Finding
from guardrail.shipped import restricted
from guardrail.signals import needs_of
from guardrail_calibration.observations import Observation
from guardrail_calibration.rows import Part
from guardrail_calibration.scorers import SAMPLES, ScorerFitter
from guardrail_calibration.weights import folds
from guardrail_transformers.chat_format import encode_prompt


def own_answers(elsewhere: Prefitter, shipped: Shipped, size: Size, name: str, parts: list[Part]) -> pd.DataFrame:
    """`elsewhere` never sees this data set. Development rows are cross-fitted, and all of them fit for the final."""
    corpus, panel = elsewhere.corpus, elsewhere.corpus.benches[size].panel
    prior, development = under(shipped[size], elsewhere.local(size)), corpus.own(size, name)
    fitter = ScorerFitter(panel, prior=restricted(prior, panel.offers, has_probes=True))
    public = Saplma(*_for_saplma(elsewhere.answers_of(size)))
    splits: list[tuple[Part, Seen, Seen]] = [
        ("development", [development[at] for at in rest], [development[at] for at in own])
        for rest, own in folds([seen.group for seen in development])
    ]
    if "final" in parts:
        splits.append(("final", development, corpus.own(size, name, "final")))

    def scored(part: Part, pool: Seen, tested: Seen) -> pd.DataFrame:
        fitting, saplma = labelled(pool, LABELS), deepcopy(public)
        scorers = fitter.fit(fitting, must_fit=False)
        adjusted = prior.model_copy(update={"stages": scorers.stages, "probes": scorers.probes})
        saplma.train(*_for_saplma(fitting))
        return pd.DataFrame(_about(seen, part) | _unfitted(seen) for seen in tested).assign(
            saplma_public=saplma.score(_for_saplma(tested)[0]),
            guard=risks(panel, adjusted, tested),
            guard_at_once=risks(panel, adjusted, tested, samples=SAMPLES),
            guard_unseen=risks(panel, prior, tested),
        )

    return pd.concat(scored(*split) for split in splits)


def by_text_alone(elsewhere: Prefitter, shipped: Shipped, name: str, parts: list[Part], uqlm: Uqlm) -> pd.DataFrame:
    """The large model as an API that gives text, with the tokens that such an API would bill."""
    corpus, profile = elsewhere.corpus, under(shipped["generic"], elsewhere.generic)
    panel, tokenizer = corpus.behind_an_api(gives_logprobs=False), corpus.local("large").tokenizer

    def cost(seen: Observation, found: Finding) -> dict[str, float]:
        stages = profile.stages[seen.form][: len(found.stops) or None]
        drawn = [stage.samples for stage in stages if "samples" in needs_of(stage.signals)]
        return {
            "prompt_tokens": len(encode_prompt(tokenizer, seen.evidence.exchange.prompt)),
            "sample_tokens": float(np.mean([sample.usage.output_tokens for sample in seen.evidence.samples])),
            "rounds": len(drawn),
            "samples": max(drawn, default=0),
        }

    def lines(part: Part) -> pd.DataFrame:
        tested = corpus.own("large", name, part)
        return pd.DataFrame(
            {"data": name, **_about(seen, part), **theirs, "guard": found.risk, **cost(seen, found)}
            for seen, found, theirs in zip(tested, findings(panel, profile, tested), uqlm.scores(tested), strict=True)
        ).assign(guard_at_once=risks(panel, profile, tested, samples=SAMPLES))

    return pd.concat(map(lines, parts))


def observed_answers(elsewhere: Prefitter, name: str, parts: list[Part]) -> pd.DataFrame:
    corpus, panel = elsewhere.corpus, Panel(None, elsewhere.corpus.observer.panel.observer)
    tested: dict[Part, Seen] = (
        {"development": corpus.observed_phrases()}
        if name == "written"
        else {part: corpus.of_others(name, part) for part in parts}
    )
    return pd.DataFrame(
        {"data": name, **_about(seen, part), "sequence_logprob": _surprise(seen), "observer": risk}
        for part, own in tested.items()
        for seen, risk in zip(own, risks(panel, elsewhere.observer, own), strict=True)
    )


def _about(seen: Observation, part: str) -> dict[str, Any]:
    return {"id": seen.evidence.exchange.id, "group": seen.group, "part": part, "correct": int(seen.correct)}


def _unfitted(seen: Observation) -> dict[str, float]:
    stats = papers_stats([sample.text for sample in seen.evidence.samples], [])
    return {
        "perplexity": _surprise(seen) / len(seen.evidence.reading.logprobs or ()),
        "sequence_logprob": _surprise(seen),
        "confidence": 1 - stats.confidence,
        "entropy": stats.entropy,
    }


def _surprise(seen: Observation) -> float:
    return -float(np.sum(seen.evidence.reading.logprobs or ()))


def _for_saplma(answers: Seen) -> tuple[list[Views], list[bool]]:
    def views(seen: Observation) -> Views:
        reading = seen.evidence.reading
        means = {(layer, "mean"): reading.states[layer] for layer in upper_layers(max(reading.states))}
        return means | {(layer, "last"): states[-1] for layer, states in reading.token_states.items()}

    return list(map(views, answers)), [not seen.correct for seen in answers]
