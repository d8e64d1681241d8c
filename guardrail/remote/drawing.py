"""Drawing a batch of completions from a server, in as few calls as it allows."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from guardrail.errors import ModelError
from guardrail.exchange import Message
from guardrail.model import Completion, Request, Result
from guardrail.remote import faults
from guardrail.remote.calls import Call, Reply
from guardrail.remote.dialect import Dialect
from guardrail.scope import current_scope
from guardrail.text.markup import without_reasoning
from guardrail.usage import Usage

Send = Callable[[Call], Awaitable[Reply]]

# No model that samples gives one reply to this five times.
_OPEN_QUESTION = (Message("user", "Make up a name for a shop, then a slogan for it."),)
_TRIES = 5
_NEVER_SAMPLES = "the server gives one reply whatever the temperature, so agreement would mean nothing"


class Drawing:
    def __init__(self, name: str, dialect: Dialect, send: Send) -> None:
        self._name, self._dialect, self._send = name, dialect, send
        self._scope = current_scope()
        self._slots, self._testing = asyncio.Semaphore(self._scope.limits.max_concurrency), asyncio.Lock()
        self._usage: dict[Request, Usage] = defaultdict(Usage)

    async def results(self, requests: Sequence[Request]) -> list[Result]:
        alike = defaultdict(list)
        for request in requests:
            alike[replace(request, seed=0)].append(request)
        groups = await _together(self._group(request, members) for request, members in alike.items())
        drawn = {request: iter(group) for request, group in zip(alike, groups, strict=True)}
        return [next(drawn[replace(request, seed=0)]) for request in requests]

    async def _group(self, request: Request, members: list[Request]) -> list[Result]:
        """The results for one prompt. The first bears the cost of them all."""
        first, *rest = await (self._samples if request.temperature else self._draw)(request, len(members))
        usage = self._usage[request]
        results = [
            replace(first, usage=usage) if isinstance(first, Completion) else type(first)(str(first), usage),
            *rest,
        ]
        self._scope.on_results(zip(members, results, strict=True))
        return results

    async def _samples(self, request: Request, count: int) -> list[Result]:
        dialect, was_forced = self._dialect, self._dialect.force_sampling
        if dialect.never_samples:
            return [ModelError(_NEVER_SAMPLES)] * count
        results = await self._draw(request, count)
        if len(texts := _texts(results)) != 1:
            dialect.samples |= len(texts) > 1
            return results
        async with self._testing:
            failure = None if dialect.samples else await self._find_out_if_it_samples(request)
        if failure:
            return [failure] * count
        return results if dialect.force_sampling == was_forced else await self._draw(request, count)

    async def _find_out_if_it_samples(self, payer: Request) -> ModelError | None:
        dialect, question = self._dialect, replace(payer, prompt=_OPEN_QUESTION)
        for force in () if dialect.never_samples else (False, True):
            results = await self._draw(question, _TRIES, force)
            self._usage[payer] += self._usage.pop(question, Usage())
            if len(_texts(results)) > 1:
                dialect.force_sampling |= force
                dialect.samples = True
                return None
            if not force and (errors := [result for result in results if isinstance(result, ModelError)]):
                return errors[0]
        dialect.distrust()
        return ModelError(_NEVER_SAMPLES)

    async def _draw(self, request: Request, count: int, force: bool = False) -> list[Result]:
        most = self._dialect.n if request.temperature else 1
        calls = [self._dialect.call(request, min(most, count - done)) for done in range(0, count, most)]
        try:
            self._scope.spend(sum(map(_likely_tokens, calls)))
        except ModelError as error:
            return [error] * count
        parts = await _together(
            self._part(request, replace(call, force_sampling=True) if force else call) for call in calls
        )
        return list(chain(*parts))

    async def _part(self, request: Request, asked: Call) -> list[Result]:
        try:
            async with asyncio.timeout(self._scope.seconds_left()):
                answered, reply = await self._negotiate(request, asked)
        except Exception as error:
            failure = faults.explain(error, self._name)
            if isinstance(failure, ModelError):
                return [failure] * asked.n
            raise failure from None
        self._dialect.learn(asked, answered, reply)
        own_temperature = answered.temperature is None
        results: list[Result] = [
            Completion(without_reasoning(text).strip(), logprobs or None, own_temperature=own_temperature)
            for text, logprobs, _ in reply.choices[: asked.n]
        ]
        missing = asked.n - len(results)
        return results + (await self._draw(request, missing, asked.force_sampling) if missing else [])

    async def _negotiate(self, request: Request, call: Call) -> tuple[Call, Reply]:
        """The nearest call to this one that the server takes, and its reply."""
        try:
            reply = await self._insist(call)
        except Exception as error:
            if not faults.is_rejection(error):
                raise
            if plainer := self._dialect.as_told(call, str(error)):
                return await self._negotiate(request, plainer)
            if not (plainer := self._dialect.by_guess(call)):
                raise
            guessed = await self._negotiate(request, plainer)
            try:
                reply = await self._insist(call)  # the rejection may have been a passing one
            except Exception:
                return guessed
        self._usage[request] += reply.usage
        if call.reasons or not any(cut and not without_reasoning(text).strip() for text, _, cut in reply.choices):
            return call, reply
        self._scope.spend(_likely_tokens(roomier := replace(call, reasons=True)))
        return await self._negotiate(request, roomier)

    async def _insist(self, call: Call) -> Reply:
        async for attempt in faults.retrying(self._scope):
            with attempt:
                async with self._slots:
                    # A call that stalls must leave time for another.
                    share = 1 if attempt.retry_state.attempt_number == faults.ATTEMPTS else 0.5
                    seconds = (left := self._scope.seconds_left()) and left * share
                    async with asyncio.timeout(seconds):
                        reply = await self._send(replace(call, timeout=seconds))
                if not reply.choices:
                    raise ValueError("a reply with no choices")
        return reply


async def _together(coroutines: Iterable[Coroutine[Any, Any, list[Result]]]) -> list[list[Result]]:
    """As `gather`, but when one raises the others are cancelled."""
    tasks = [asyncio.ensure_future(coroutine) for coroutine in coroutines]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def _texts(results: list[Result]) -> set[str]:
    return {result.text for result in results if isinstance(result, Completion) and result.text}


def _likely_tokens(call: Call) -> int:
    return sum(len(content.encode(errors="replace")) for _, content in call.prompt) // 4 + call.n * call.max_tokens
