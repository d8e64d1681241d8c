"""Running a workbench's jobs over many rows: in batches, with progress, here or on Ray."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from textwrap import shorten
from typing import Any, Protocol, TypeVar

from guardrail.errors import UsageError
from guardrail.evidence import Plan
from guardrail.exchange import Form
from guardrail.remote.model import RemoteModel
from guardrail_calibration.observations import observe
from guardrail_calibration.rounds import ROUNDS
from guardrail_calibration.rows import Row
from guardrail_calibration.store import StoredModel
from guardrail_calibration.workbench import Setup, Workbench

T = TypeVar("T")
Job = Callable[..., list[T]]
"""A method of `Workbench` that takes a batch first, and gives one result for each of its items."""

_BATCH = 16


class Watcher(Protocol):
    """Is told how a run goes."""

    def note(self, message: str) -> None: ...

    def progress(self, results: Iterable[T], phase: str, total: int) -> Iterable[T]: ...

    def conclude(self, summary: str) -> None: ...


class _Logger:
    note = conclude = staticmethod(logging.getLogger("guardrail").info)

    def progress(self, results: Iterable[T], phase: str, total: int) -> Iterable[T]:
        return results


class Runner:
    def __init__(self, setup: Setup, ray: str | None = None, watcher: Watcher | None = None) -> None:
        named = (setup.model, setup.chain, setup.judge, setup.observer, setup.nli)
        if ray and not all(isinstance(part, str | None) for part in named):
            raise UsageError('On Ray each worker loads its own models, so give them by name, as in "openai:NAME".')
        self.bench, self.watcher = Workbench(setup), watcher or _Logger()
        self._setup, self._ray = setup, ray

    def map(self, phase: str, job: Job[T], items: Iterable[Any], total: int, *arguments: Any) -> Iterator[T]:
        return iter(self.watcher.progress(self._results(job, items, *arguments), phase, total) if total else ())

    def _results(self, job: Job[T], items: Iterable[Any], *arguments: Any) -> Iterator[T]:
        if self._ray:
            from guardrail_calibration.cluster import map_on_ray

            is_local = bool(self.bench.panel.layers or self.bench.panel.nli)
            return chain.from_iterable(map_on_ray(self._ray, self._setup, is_local, job, batches(items), arguments))
        return chain.from_iterable(job(self.bench, batch, *arguments) for batch in batches(items))

    def answered(self, rows: list[Row]) -> list[Row]:
        """The rows as the chain answers them, if there is one."""
        if not self.bench.chain:
            return rows
        total = len(rows)
        samples = (
            f"Then samples take up to {total * 10:,} calls, or {total * (len(ROUNDS) + 1):,} if the server takes `n`. "
        )
        if self._paid_model:
            self.watcher.note(
                f"The chain runs on {total:,} questions. {'' if self.bench.panel.observer else samples}"
                "A call that is stored already is not made again."
            )
        return list(self.map("Answering", Workbench.answer, rows, total))

    def label(self, cases: Sequence[tuple[Row, str]]) -> list[bool]:
        if not self.bench.judge:
            return self.bench.label(cases)
        return list(self.map("Judging", Workbench.label, cases, len(cases)))

    def note_rows(self, rows: Sequence[Row], used: int) -> None:
        """Show how the file was read, while a misread column has cost nothing."""
        first, groups = rows[0], len({row.group for row in rows})
        fields = {
            "question": first.question,
            "references": first.references,
            "response": first.response,
            "correct": first.correct,
        }
        shown = ", ".join(f"{name} {shorten(repr(value), 70)}" for name, value in fields.items() if value is not None)
        self.watcher.note(
            f"Read {len(rows):,} rows in {groups:,} groups, of which {used:,} are run. The first has {shown}."
        )
        if self.bench.chain and any(row.response is not None for row in rows):
            self.watcher.note("The chain answers afresh, so the file's responses and their labels are not used.")
        elif not self.bench.chain and (empty := sum(not row.contexts for row in rows)):
            self.watcher.note(f"{empty:,} rows have no context. They count as empty retrieval, and never pass.")

    def note_calls(self, rows: Iterable[Row], plans: Mapping[Form, Plan], to_judge: int = 0) -> None:
        """Say the most that a run can cost, from the first requests of each row that the store lacks."""
        model, judge = self._paid_model, self.bench.judge
        if judge and isinstance(judge.model, RemoteModel) and to_judge:
            self.watcher.note(f"The judge takes up to {to_judge:,} calls to {judge.name}, less those that are stored.")
        if not model:
            return
        most = fewest = 0
        for batch in batches(observe(row, plans) for row in rows):
            missing = model.lacks([one for policy in batch for one in next(policy, []) if one.to == "model"])
            calls = {(one.prompt, one.temperature, sum(one.seed >= drawn for drawn in ROUNDS)) for one in missing}
            most, fewest = most + len(missing), fewest + len(calls)
        self.watcher.note(
            f"This takes up to {most:,} calls to {model.name}, or {fewest:,} if it takes `n`, "
            "and up to 10 to test that it samples."
            if most
            else f"No samples are drawn from {model.name}: they are stored already, or not needed."
        )

    @property
    def _paid_model(self) -> StoredModel | None:
        model = self.bench.stored.get("model")
        return model if model and isinstance(model.model, RemoteModel) else None


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, _BATCH)), [])
