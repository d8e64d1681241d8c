"""The base of models behind a server: calls made side by side, each of which may fail alone."""

import asyncio
from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context

from guardrail.errors import ModelError, PromptTooLongError, UsageError
from guardrail.model import Completion, Model, Request, Result
from guardrail.scope import LATE, current_scope

_CALLS_AT_ONCE = 20


class RemoteModel(Model):
    @abstractmethod
    def call(self, request: Request) -> Completion: ...

    @abstractmethod
    async def acall(self, request: Request) -> Completion: ...

    def complete(self, requests: Sequence[Request]) -> list[Result]:
        pool = ThreadPoolExecutor(_CALLS_AT_ONCE)
        try:
            calls = [pool.submit(copy_context().run, self._attempt, request) for request in requests]
            done, _ = wait(calls, current_scope().seconds_left(), return_when="FIRST_EXCEPTION")
            results = {call: call.result() for call in done}
            return [results.get(call, ModelError(LATE)) for call in calls]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    async def acomplete(self, requests: Sequence[Request]) -> list[Result]:
        slots = asyncio.Semaphore(_CALLS_AT_ONCE)

        async def attempt(request: Request) -> Result:
            try:
                async with asyncio.timeout(current_scope().seconds_left()), slots:
                    return await self.acall(request)
            except Exception as error:
                return self._failure(error)

        calls = [asyncio.ensure_future(attempt(request)) for request in requests]
        try:
            return await asyncio.gather(*calls)
        finally:
            for call in calls:
                call.cancel()

    def _attempt(self, request: Request) -> Result:
        try:
            return self.call(request)
        except Exception as error:
            return self._failure(error)

    def _failure(self, error: Exception) -> ModelError:
        # Providers' SDKs agree on this attribute. Their messages may quote the key, so none is repeated.
        status = getattr(error, "status_code", None)
        if status in (401, 403):
            raise UsageError(
                f"The server refused the key for {self.name} (HTTP {status}). Check the API key."
            ) from None
        if status == 404:
            raise UsageError(f"The server has no {self.name} (HTTP 404). Check the name and the base URL.") from None
        if getattr(error, "code", None) == "context_length_exceeded":
            return PromptTooLongError(f"the prompt does not fit in the window of {self.name}")
        return ModelError(LATE) if isinstance(error, TimeoutError) else ModelError.of(error)
