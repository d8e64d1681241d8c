"""Collecting what fitting needs to know of a row."""

from dataclasses import dataclass

import numpy as np

from guardrail.errors import ModelError
from guardrail.evidence import Asking, Collector, Evidence, Plan
from guardrail.exchange import Exchange
from guardrail.model import Completion, Request, Vector
from guardrail.silence import is_silent
from guardrail_calibration.contrasts import contrast_prompts
from guardrail_calibration.labels import is_correct
from guardrail_calibration.rows import Row


@dataclass(frozen=True)
class Observation:
    group: str
    evidence: Evidence
    correct: bool
    differences: dict[str, Vector]
    """For each feature and each of the plan's layers, the answer's state under one prompt less that under the other."""


def observe(row: Row, plan: Plan) -> Asking[Observation | None]:
    """None for a row that the guard would not score, such as one that the model does not attempt."""
    exchange = row.exchange
    if not exchange.contexts:
        return None
    collector = Collector(exchange)
    try:
        answer = yield from collector.answer(plan)
        if is_silent(answer):
            return None
        evidence = yield from collector.evidence(answer, plan)
    except ModelError:
        return None
    reference = row.references[0] if row.references else None
    differences = (yield from _differences(exchange, answer, reference, plan.layers)) if plan.layers else {}
    return Observation(row.group, evidence, is_correct(row, answer), differences)


def _differences(
    exchange: Exchange, answer: str, reference: str | None, layers: tuple[int, ...]
) -> Asking[dict[str, Vector]]:
    pairs = contrast_prompts(exchange, reference)
    results = yield [Request(prompt, text=answer.strip(), layers=layers) for pair in pairs.values() for prompt in pair]
    return {
        feature: np.stack([more.states[layer] - less.states[layer] for layer in layers])
        for feature, more, less in zip(pairs, results[::2], results[1::2], strict=True)
        if isinstance(more, Completion) and isinstance(less, Completion)
    }
