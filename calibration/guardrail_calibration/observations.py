"""Collecting what fitting needs to know of a row."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from guardrail.collector import Collector, form_of
from guardrail.errors import ModelError
from guardrail.evidence import Asking, Evidence, Plan
from guardrail.exchange import Exchange, Form
from guardrail.model import Completion, Request, Vector
from guardrail.policy import without_evidence
from guardrail_calibration.contrasts import contrast_prompts
from guardrail_calibration.rows import Row


@dataclass(frozen=True, eq=False)
class Observation:
    group: str
    evidence: Evidence
    correct: bool
    """Filled in by whoever labels it."""
    differences: dict[str, Vector]
    """For each feature and each of the plan's layers, the answer's state under one prompt less that under the other."""
    form: Form = "short"
    _fewer: dict[int, "Observation"] = field(default_factory=dict, init=False)

    def with_samples(self, count: int) -> "Observation":
        """As it stood when only so many had been drawn."""
        if count not in self._fewer:
            self._fewer[count] = replace(self, evidence=self.evidence.afresh())
            self._fewer[count].evidence.samples = self.evidence.samples[:count]
        return self._fewer[count]


def observe(row: Row, plans: Mapping[Form, Plan]) -> Asking[Observation | None]:
    """None for a row that the guard would not score, such as one that the model does not attempt."""
    exchange = row.exchange
    collector = Collector(exchange)
    try:
        answer = yield from collector.answer(plans["short"] if exchange.contexts else None)
        if without_evidence(exchange, answer):
            return None
        form = form_of(exchange, answer)
        evidence = yield from collector.evidence(answer, form, plans[form])
    except ModelError:
        return None
    reference, layers = row.references[0] if row.references else None, plans[form].layers
    differences = (yield from _differences(exchange, answer, reference, layers)) if plans[form].contrasts else {}
    return Observation(row.group, evidence, False, differences, form)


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
