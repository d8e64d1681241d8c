"""The base of models behind a server. A subclass only makes one call."""

import asyncio
import os
import threading
from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from guardrail.model import Model, Request, Result
from guardrail.remote.calls import Call, Reply
from guardrail.remote.dialect import Dialect
from guardrail.remote.drawing import Drawing


class RemoteModel(Model):
    dialect: Dialect

    @abstractmethod
    def send(self, call: Call) -> Reply:
        """Make the call once, with no retry."""

    @abstractmethod
    async def asend(self, call: Call) -> Reply: ...

    def complete(self, requests: Sequence[Request]) -> list[Result]:
        drawing = Drawing(self.name, self.dialect, lambda call: asyncio.to_thread(self.send, call))
        results = asyncio.run_coroutine_threadsafe(drawing.results(requests), background_loop(os.getpid()))
        try:
            return results.result()
        finally:
            results.cancel()

    async def acomplete(self, requests: Sequence[Request]) -> list[Result]:
        return await Drawing(self.name, self.dialect, self.asend).results(requests)


@cache
def background_loop(process: int) -> asyncio.AbstractEventLoop:
    """Lets sync callers share the async code. A forked process gets its own, since threads do not survive a fork."""
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(1024, "guardrail"))
    threading.Thread(target=loop.run_forever, name="guardrail", daemon=True).start()
    return loop
