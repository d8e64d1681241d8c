"""`GuardrailCallback`: shadow mode. It judges a share of a chain's answers in the background, and changes nothing."""

import logging
import random
import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import Runnable

from guardrail import Guard, UsageError
from guardrail.exchange import Exchange
from guardrail.model import Model
from guardrail_langchain.reconstruction import reconstruct
from guardrail_langchain.recorder import Recorder
from guardrail_langchain.sampler import as_model
from guardrail_langchain.selectors import Selectors

_WORKERS = 8
_LONGEST_QUEUE = 1000
_log = logging.getLogger("guardrail")


class _Request(NamedTuple):
    id: UUID
    input: Any
    record: Recorder


class GuardrailCallback(BaseCallbackHandler):
    """Pass it in a call's config. Its verdicts say what `guard()` would have done.

    Args:
        llm: The model that the chain calls.
        share: The share of requests to judge, drawn at random.
        options: Those of `guardrail.Guard`, and the selectors of `guard()`.
    """

    run_inline = True

    def __init__(self, llm: Runnable[Any, Any] | Model, *, share: float = 1.0, **options: Any) -> None:
        if not (isinstance(share, int | float) and 0 <= share <= 1):
            raise UsageError(f"`share` must be from 0 to 1, not {share!r}.")
        if not (options.get("on_verdict") or options.get("sinks")):
            raise UsageError("GuardrailCallback only reports, so it needs `on_verdict` or `sinks`.")
        if "raise" in (options.get("on_uncertain"), options.get("on_error")):
            raise UsageError("A callback cannot stop a chain. To raise, wrap the chain in guard().")
        self._share, self._selectors = share, Selectors.take(options)
        self._guard = Guard(as_model(llm), **options)
        self._random = random.SystemRandom()
        self._open: dict[UUID, _Request | None] = {}
        """For each run that has not ended, the request that it is part of, if that was drawn."""
        self._pool, self._lock = ThreadPoolExecutor(_WORKERS, "guardrail-shadow"), threading.Lock()
        self._pending: set[Future[None]] = set()
        self._misuse: UsageError | None = None
        self.dropped = 0
        """The requests that went unjudged because too many were waiting."""

    def flush(self, timeout: float | None = None) -> None:
        """Wait for the checks so far. Raises if one met misuse, such as a bad key."""
        with self._lock:
            pending = list(self._pending)
        wait(pending, timeout)
        misuse, self._misuse = self._misuse, None
        if misuse:
            raise misuse

    def on_chain_start(self, serialized: Any, inputs: Any, **details: Any) -> None:
        if record := self._start(inputs, details):
            record.on_chain_start(serialized, inputs, **details)

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        if record := self._start(messages[0], details):
            record.on_chat_model_start(serialized, messages, **details)

    def on_llm_start(self, serialized: Any, prompts: Any, **details: Any) -> None:
        if record := self._start(prompts[0], details):
            record.on_llm_start(serialized, prompts, **details)

    def on_tool_start(self, serialized: Any, input_str: str, **details: Any) -> None:
        self._open[details["run_id"]] = self._open.get(details["parent_run_id"])

    def on_retriever_start(self, serialized: Any, query: str, **details: Any) -> None:
        self.on_tool_start(serialized, query, **details)

    def on_chain_end(self, outputs: Any, **details: Any) -> None:
        if request := self._open.pop(details["run_id"], None):
            request.record.on_chain_end(outputs)
            self._submit_if_done(request, details)

    def on_llm_end(self, response: Any, **details: Any) -> None:
        if request := self._open.pop(details["run_id"], None):
            request.record.on_llm_end(response, **details)
            self._submit_if_done(request, details)

    def on_retriever_end(self, documents: Any, **details: Any) -> None:
        if request := self._open.pop(details["run_id"], None):
            request.record.on_retriever_end(documents)

    def _forget(self, _: Any, **details: Any) -> None:
        self._open.pop(details["run_id"], None)

    on_tool_end = on_tool_error = on_chain_error = on_llm_error = on_retriever_error = _forget  # type: ignore[assignment]

    def _start(self, input: Any, details: dict[str, Any]) -> Recorder | None:
        run_id, parent = details["run_id"], details.get("parent_run_id")
        if parent in self._open:
            request = self._open[parent]
        else:
            request = _Request(run_id, input, Recorder()) if self._random.random() < self._share else None
        self._open[run_id] = request
        return request.record if request else None

    def _submit_if_done(self, request: _Request, details: dict[str, Any]) -> None:
        if details["run_id"] != request.id:
            return
        # Now, while the output is as the chain left it. A stream's input is known only at its end.
        input = details.get("inputs") or request.input
        exchange = reconstruct(request.record, input, request.record.output, self._selectors, str(request.id))
        with self._lock:
            self._pending = {check for check in self._pending if not check.done()}
            if len(self._pending) < _LONGEST_QUEUE:
                self._pending.add(self._pool.submit(self._judge, exchange))
            else:
                self.dropped += 1

    def _judge(self, exchange: Exchange) -> None:
        try:
            next(self._guard.judge([exchange]))
        except Exception as error:
            _log.error("The shadow check of run %s failed: %s", exchange.id, error)
            if isinstance(error, UsageError):
                self._misuse = error
