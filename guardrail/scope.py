"""State that lives as long as one request, so that none has to live on a shared object."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from guardrail.errors import ModelError

LATE = "the model did not reply in time"


@dataclass(frozen=True)
class Scope:
    caches: dict[object, Any] = field(default_factory=dict)
    """Where a local model leaves what it computed for the chain, to find it again for the check."""
    layers: tuple[int, ...] = ()
    """The hidden states that the check is going to ask for."""
    deadline: float | None = None

    def seconds_left(self) -> float | None:
        return None if self.deadline is None else max(self.deadline - time.monotonic(), 0.0)

    def raise_if_late(self) -> None:
        if self.seconds_left() == 0:
            raise ModelError(LATE)


_current: ContextVar[Scope] = ContextVar("guardrail_scope")


def current_scope() -> Scope:
    return _current.get(Scope())


@contextmanager
def request_scope(*, layers: tuple[int, ...] = (), timeout: float | None = None) -> Iterator[None]:
    """Open a scope. One inside another shares its caches."""
    outer = current_scope()
    deadline = None if timeout is None else time.monotonic() + timeout
    token = _current.set(replace(outer, layers=layers or outer.layers, deadline=deadline))
    try:
        yield
    finally:
        _current.reset(token)
