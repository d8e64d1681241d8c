"""What a model can tell about an answer, and how it is asked for, with no I/O."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from guardrail import prompts
from guardrail.errors import ModelError
from guardrail.exchange import Exchange, Prompt
from guardrail.model import Completion, Request, Result, Usage
from guardrail.silence import is_silent

T = TypeVar("T")
Asking = Generator[list[Request], list[Result], T]
"""A computation that yields requests and is sent their results. A driver runs it."""

Need = Literal["samples", "baseline", "reading"]

_SHORT_SAMPLE_TOKENS = 32


@dataclass(frozen=True)
class Plan:
    """The evidence that some signals need."""

    needs: frozenset[Need]
    samples: int
    temperature: float
    layers: tuple[int, ...] = ()


@dataclass(frozen=True)
class Evidence:
    exchange: Exchange
    answer: str
    samples: Sequence[str] = ()
    baseline: Sequence[str] = ()
    """Samples with the context withheld."""
    reading: Completion | None = None
    """The answer, with its log-probabilities and hidden states."""


class Collector:
    """Gathers the evidence on one exchange, and asks for nothing twice."""

    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._results: dict[Request, Result] = {}
        self._writing: Request | None = None

    @property
    def usage(self) -> Usage:
        """The cost of everything but writing the answer."""
        extra = (result for request, result in self._results.items() if request != self._writing)
        return sum((result.usage for result in extra if isinstance(result, Completion)), Usage())

    def answer(self, plan: Plan | None) -> Asking[str]:
        """The exchange's answer. One that has to be written is decoded together with the samples of `plan`."""
        if self._exchange.answer is not None:
            return self._exchange.answer
        self._writing = Request(self._exchange.prompt, layers=plan.layers if plan else ())
        alongside = _sampling(self._exchange.prompt, plan) if plan and "samples" in plan.needs else []
        yield from self._fetch([self._writing, *alongside])
        return self._completion(self._writing).text

    def evidence(self, answer: str, plan: Plan) -> Asking[Evidence]:
        exchange = self._exchange
        closed_book = prompts.closed_book(exchange.question, exchange.history)
        samples = _sampling(exchange.prompt, plan) if "samples" in plan.needs else []
        samples = [self._with_room_for(answer, request) for request in samples]
        baseline = _sampling(closed_book, plan) if "baseline" in plan.needs else []
        reading = [self._reading(answer, plan)] if "reading" in plan.needs else []
        yield from self._fetch([*reading, *samples, *baseline])
        return Evidence(
            exchange,
            answer,
            samples=self._usable_samples(samples),
            baseline=[self._text(request) for request in baseline],
            reading=self._completion(reading[0]) if reading else None,
        )

    def _with_room_for(self, answer: str, request: Request) -> Request:
        """A sample may say as much as the answer does. One that has already ended by itself is kept."""
        drawn = self._results.get(request)
        if isinstance(drawn, Completion) and drawn.usage.output_tokens < request.max_tokens:
            return request
        return replace(request, max_tokens=max(request.max_tokens, len(answer.encode()) // 2))

    def _reading(self, answer: str, plan: Plan) -> Request:
        if self._writing:
            return replace(self._writing, layers=plan.layers)
        return Request(self._exchange.prompt, text=answer.strip(), layers=plan.layers)

    def _fetch(self, requests: list[Request]) -> Asking[None]:
        if missing := [request for request in requests if request not in self._results]:
            self._results.update(zip(missing, (yield missing), strict=True))

    def _completion(self, request: Request) -> Completion:
        if isinstance(result := self._results[request], ModelError):
            raise result
        return result

    def _text(self, request: Request) -> str:
        result = self._results[request]
        return result.text if isinstance(result, Completion) else ""

    def _usable_samples(self, requests: list[Request]) -> list[str]:
        """A sample that failed stays in, as an empty one: leaving it out would make the rest look more certain."""
        texts = [self._text(request) for request in requests]
        usable = sum(not is_silent(text) for text in texts)
        if 2 * usable < len(texts):
            errors = (result for result in map(self._results.get, requests) if isinstance(result, ModelError))
            cause = next(errors, "the rest were empty or declined")
            raise ModelError(f"only {usable} of {len(texts)} samples gave an answer: {cause}")
        return texts


def _sampling(prompt: Prompt, plan: Plan) -> list[Request]:
    first = Request(prompt, temperature=plan.temperature, max_tokens=_SHORT_SAMPLE_TOKENS)
    return [replace(first, seed=seed) for seed in range(plan.samples)]
