"""UQLM's scores for the guard's own samples, from UQLM itself."""

import json
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from benchmarks.detection.corpus import Seen
from benchmarks.peers.environments import UQLM, Worker
from guardrail_calibration.runner import batches
from guardrail_calibration.store import Entry, Store, key_of


class Uqlm:
    def __init__(self, environments: Path, nli: str, store: Store, stack: ExitStack) -> None:
        self._nli, self._store = nli.removeprefix("hf:"), store
        self._worker = Worker(replace(UQLM, worker="uqlm_on_samples"), environments, [self._nli], stack)

    def scores(self, answers: Seen) -> list[dict[str, float]]:
        found = []
        for batch in batches(
            (one.evidence.answer, [sample.text for sample in one.evidence.samples]) for one in answers
        ):
            keys = [key_of(UQLM.requirements, self._nli, job) for job in batch]
            stored = self._store.get_or_make(dict(zip(keys, batch, strict=True)), self._score)
            found += [json.loads(stored[key][0]) for key in keys]
        return found

    def _score(self, jobs: list[tuple[str, list[str]]]) -> list[Entry]:
        answers, samples = zip(*jobs, strict=True)
        return [(json.dumps(own), b"") for own in self._worker.call("score", answers=answers, samples=samples)]
