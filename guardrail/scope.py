"""State that lives as long as one request, so that none has to live on a shared object."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Self

from guardrail.errors import ModelError, PromptTooLongError, UsageError
from guardrail.model import Request, Result

LATE = "the model did not reply in time"


@dataclass(frozen=True)
class Limits:
    """What one check may take. The last two hold for servers."""

    timeout: float | None = None
    max_concurrency: int = 16
    token_budget: int = 500_000

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (isinstance(value, int | float) and value > 0) and (name, value) != ("timeout", None):
                raise UsageError(f"`{name}` must be a positive number, not {value!r}.")

    def of_batch(self, checks: int) -> Self:
        return replace(self, timeout=self.timeout and self.timeout * checks, token_budget=self.token_budget * checks)


@dataclass
class Scope:
    caches: dict[object, Any] = field(default_factory=dict)
    """Where a local model leaves what it computed for the chain, to find it again for the check."""
    layers: tuple[int, ...] = ()
    """The hidden states that the check is going to ask for."""
    batch_caches: dict[object, Any] | None = None
    """Where the requests of one `batch` call find what the others computed."""
    limits: Limits = field(default_factory=Limits)
    deadline: float | None = None
    tokens_spent: int = 0
    on_results: Callable[[Iterable[tuple[Request, Result]]], None] = lambda results: None
    """Given a batch's results as they come in, by a model that has some before the rest."""

    def seconds_left(self) -> float | None:
        return None if self.deadline is None else max(self.deadline - time.monotonic(), 0.0)

    def raise_if_late(self) -> None:
        if self.seconds_left() == 0:
            raise ModelError(LATE)

    def spend(self, tokens: int) -> None:
        if self.tokens_spent + tokens > self.limits.token_budget:
            raise PromptTooLongError(f"it would pass the token_budget of {self.limits.token_budget:,}")
        self.tokens_spent += tokens

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        except BaseException:
            self.deadline = 0.0  # a thread cannot be cancelled, but it stops when it is late
            raise
        finally:
            _current.reset(token)


_current: ContextVar[Scope] = ContextVar("guardrail_scope")


def current_scope() -> Scope:
    return _current.get(None) or Scope()


@contextmanager
def request_scope(limits: Limits | None = None) -> Iterator[None]:
    """Open a scope. One inside another shares its caches."""
    outer, limits = current_scope(), limits or Limits()
    deadline = limits.timeout and time.monotonic() + limits.timeout
    with Scope(outer.caches, outer.layers, outer.batch_caches, limits, deadline).active():
        yield
