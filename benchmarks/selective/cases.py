"""Gathering all that any method needs to know of a row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Literal, get_args

import numpy as np

from guardrail import prompts
from guardrail.collector import sampling
from guardrail.drivers import drive, in_batches
from guardrail.errors import UsageError
from guardrail.evidence import Asking, Plan
from guardrail.exchange import Form, Prompt
from guardrail.model import Completion, Request
from guardrail.scope import Limits, request_scope
from guardrail.signals import needs_of
from guardrail_calibration.feature_gaps import candidate_layers
from guardrail_calibration.observations import Observation
from guardrail_calibration.rows import Row
from guardrail_calibration.store import Store, key_of
from guardrail_calibration.workbench import Setup, Workbench
from guardrail_transformers import LocalModel, Trace

Dropped = Literal["declined", "too long"]


@dataclass(frozen=True)
class Case:
    row: Row
    observation: Observation
    samples: list[Completion]
    baseline: list[Completion]
    """Samples with the context withheld."""
    trace: Trace


class Gatherer:
    def __init__(self, setup: Setup, samples: int, temperature: float) -> None:
        self._bench, self._store = Workbench(setup), Store(setup.store)
        if not isinstance(model := self._bench.stored["model"].model, LocalModel):
            raise UsageError("These methods read hidden states, so the model must be local: hf:NAME_OR_FOLDER.")
        self.model = model
        self.plan = Plan(needs_of(["feature_gaps"]), samples, temperature, candidate_layers(model.layers))

    def gather(self, rows: Sequence[Row], for_fitting: bool) -> Iterator[Case | Dropped]:
        """As in the paper, a row that the model does not attempt is dropped."""
        for batch in in_batches((row.exchange, row) for row in rows):
            with request_scope():  # so that each context is read once for all three steps
                drawn = list(drive(self._bench.panel, ((row.exchange, self._draw(row)) for row in batch), Limits()))
                seen = self._bench.observe(
                    batch, dict.fromkeys(get_args(Form), replace(self.plan, contrasts=for_fitting))
                )
                traces = iter(self._traces([one for one, own in zip(seen, drawn, strict=True) if one and own]))
            for row, observation, own in zip(batch, seen, drawn, strict=True):
                if own and observation:
                    yield Case(row, observation, own[: self.plan.samples], own[-self.plan.samples :], next(traces))
                else:
                    yield "declined" if own else "too long"

    def _draw(self, row: Row) -> Asking[list[Completion]]:
        """The samples, the answer and the baseline, or nothing. Decoding them together takes the fewest steps."""
        prompt, closed_book = row.exchange.prompt, prompts.closed_book(row.exchange.question, row.history)
        results = yield [*sampling(prompt, self.plan), Request(prompt), *sampling(closed_book, self.plan)]
        completions = [result for result in results if isinstance(result, Completion)]
        return completions if len(completions) == len(results) else []

    def _traces(self, observations: list[Observation]) -> list[Trace]:
        replies = [_reply(one) for one in observations]
        keys = [key_of("trace", self.model.identity, one) for one in replies]
        jobs = dict(zip(keys, replies, strict=True))
        stored = self._store.get_or_make(jobs, lambda missing: map(_packed, self.model.trace(missing)))
        return [Trace(**np.load(BytesIO(stored[key][1]))) for key in keys]


def _reply(observation: Observation) -> tuple[Prompt, str, str]:
    exchange, reading = observation.evidence.exchange, observation.evidence.reading
    return exchange.prompt, "\n\n".join(exchange.contexts), reading.text


def _packed(trace: Trace) -> tuple[str, bytes]:
    np.savez(buffer := BytesIO(), **vars(trace))
    return "null", buffer.getvalue()
