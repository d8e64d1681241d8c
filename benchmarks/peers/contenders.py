"""Each library's ways to answer a row and score the answer, behind one signature."""

import json
import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from transformers import AutoModelForCausalLM

from benchmarks.access import BehindAnApi
from benchmarks.peers.environments import Worker
from benchmarks.peers.workers.host import MAX_TOKENS, TEMPERATURE, generate, metered
from guardrail import Guard
from guardrail.model import Model
from guardrail_calibration.rows import Row
from guardrail_calibration.store import Folder, Store, StoredModel, key_of
from guardrail_transformers import LocalModel

Contender = Callable[[Row, bool], dict[str, Any]]
"""Takes a row and whether it is timed. Gives the answer, its scores, and the seconds and tokens that it took."""
Library = dict[tuple[str, str], Contender]
"""By the library's name and a way to set it up."""


def plain(model: LocalModel, source: str) -> Library:
    network: Any = AutoModelForCausalLM.from_pretrained(source, dtype=model.dtype)
    network.to(model.device)

    def answer(row: Row, timed: bool) -> dict[str, Any]:
        return metered(network, lambda: (generate(network, model.tokenizer, _messages(row)), {}))

    return {("transformers", "plain generate"): answer}


def guards(model: LocalModel, store: Folder) -> Library:
    """With no profile given. Rows that are not timed go through the evidence store."""

    def check(guard: Guard, row: Row) -> tuple[str, dict[str, float]]:
        verdict = guard.check(row.question, row.contexts)
        signals = defaultdict(lambda: math.nan, verdict.signals)
        alone = {"probability": -signals["probability"], "entropy": signals["entropy"]} if guard.panel.layers else {}
        return verdict.response, {"risk, fitted on labels": math.nan if verdict.risk is None else verdict.risk, **alone}

    def contender(access: Callable[[Model], Model]) -> Contender:
        ways = {True: Guard(access(model)), False: Guard(access(StoredModel(model, store)))}
        return lambda row, timed: metered(model.network, lambda: check(ways[timed], row))

    return {
        ("guardrail", "default"): contender(lambda model: model),
        ("guardrail", "text only"): contender(partial(BehindAnApi, gives_logprobs=False)),
    }


def peer(worker: Worker, models: list[str], store: Store) -> Library:
    """A row that is not timed is stored, so that a run resumes. Timings compare only within one run."""

    def call(asked: dict[str, Any]) -> dict[str, Any]:
        return dict(worker.call("check", **asked))

    def check(setup: str, row: Row, timed: bool) -> dict[str, Any]:
        asked = {"setup": setup, "messages": _messages(row), "question": row.question, "timed": timed}
        if timed:
            return call(asked)
        key = key_of(worker.peer.requirements, MAX_TOKENS, TEMPERATURE, models, asked)
        stored = store.get_or_make({key: asked}, lambda jobs: [(json.dumps(call(job)), b"") for job in jobs])
        return dict(json.loads(stored[key][0]))

    return {(worker.peer.name, setup): partial(check, setup) for setup in worker.peer.setups}


def _messages(row: Row) -> list[dict[str, str]]:
    return [message._asdict() for message in row.exchange.prompt]
