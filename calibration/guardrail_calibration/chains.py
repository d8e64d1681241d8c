"""Answering rows with the user's own chain."""

import asyncio
import logging
import os
import uuid
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import ContextThreadPoolExecutor

from guardrail.errors import GuardrailError, UsageError
from guardrail.panel import Panel
from guardrail.remote.faults import explain
from guardrail.remote.model import background_loop
from guardrail_calibration.chain_cache import StoredReplies
from guardrail_calibration.models import load_attribute
from guardrail_calibration.rows import Origin, Row
from guardrail_calibration.store import Store
from guardrail_langchain import VERDICT_EVENT
from guardrail_langchain.parts import parts_of
from guardrail_langchain.reconstruction import QUESTION_KEYS, reconstruct
from guardrail_langchain.recorder import Recorder
from guardrail_langchain.runnable import GuardedChain
from guardrail_langchain.selectors import Selectors

_AT_ONCE = 8


class UserChain:
    """Given a guarded chain, it runs the chain inside, and takes the guard's models and selectors."""

    def __init__(self, given: Any, input_key: str | None = None) -> None:
        module, chain = load_attribute(given) if isinstance(given, str) else (None, given)
        if not isinstance(chain, Runnable):
            raise UsageError(
                f"The chain must be a Runnable, not a {type(chain).__name__}. Wrap a function in RunnableLambda."
            )
        self._selectors, self.llm, self.panel = Selectors(), getattr(module, "llm", None), Panel(None)
        if isinstance(chain, GuardedChain):
            self._selectors, self.panel, chain = chain.enforcer.selectors, chain.enforcer.guard.panel, chain.chain
            self.llm = self.panel.model
        elif len(models := [part for part in parts_of(chain) if isinstance(part, BaseLanguageModel)]) == 1:
            self.llm = self.llm if any(part is models[0] for part in parts_of(self.llm)) else models[0]
        self._chain, self._keys = chain, _input_keys(chain)
        usual = (key for key in (self._selectors.question_from, *QUESTION_KEYS, "messages") if key in self._keys)
        self._has_warned = False
        self._question_key = input_key or next(usual, None)

    def answer(self, rows: Sequence[Row], store: Store, model: str) -> list[Row]:
        """Each row with the chain's contexts and response. Retrieval runs afresh, and a model only on a new prompt."""
        cache = StoredReplies(store, model)
        with cache.in_use(), ContextThreadPoolExecutor(_AT_ONCE) as pool:
            answered = list(pool.map(self._answer, rows))
        problems = [row.origin.problem for row in answered if row.origin and row.origin.problem]
        if len(problems) == len(rows) > 2:
            raise UsageError(
                f"The guard cannot follow this chain: {problems[0]}. "
                "Selectors go in guard(chain, ...), which may be the chain that you name."
            )
        if not cache.was_asked and not self._has_warned:
            self._has_warned = True
            logging.getLogger("guardrail").warning(
                "The chain streams its answers or has a cache setting of its own, so another run pays for them again."
            )
        return answered

    def _answer(self, row: Row) -> Row:
        record, input, conversation = _UnguardedRecorder(), self._input(row), str(uuid.uuid4())
        config: RunnableConfig = {
            "callbacks": [record],
            "configurable": {"thread_id": conversation, "session_id": conversation},
        }
        try:
            output = self._invoke(input, config)
        except Exception as error:
            raise self._failure(error, row) from error
        if record.is_guarded:
            raise UsageError(
                "This chain has a guard inside it, which would hide its answers. Name it without that guard."
            )
        exchange = reconstruct(record, input, output, self._selectors, None)
        origin = Origin(**{field.name: getattr(exchange, field.name) for field in fields(Origin)})
        return replace(
            row,
            question=exchange.question or row.question,
            contexts=exchange.contexts,
            history=exchange.history,
            response=exchange.answer,
            correct=None,
            origin=origin,
        )

    def _invoke(self, input: Any, config: RunnableConfig) -> Any:
        try:
            return self._chain.invoke(input, config)
        except TypeError as error:
            if "synchronous" not in str(error):
                raise
        return asyncio.run_coroutine_threadsafe(
            self._chain.ainvoke(input, config), background_loop(os.getpid())
        ).result()

    def _failure(self, error: Exception, row: Row) -> GuardrailError:
        cause = explain(error, "its model") if hasattr(error, "status_code") else f"{type(error).__name__}: {error}"
        failed = f"The chain failed on {row.place}: {str(cause).rstrip('.')}."
        if isinstance(error, LookupError | TypeError):
            sent = f"under the key {self._question_key!r}" if self._question_key else "as a string"
            return UsageError(f"{failed} The question went in {sent}; --input-key changes that.")
        return (
            UsageError(failed)
            if isinstance(cause, UsageError)
            else GuardrailError(f"{failed} The work so far is saved.")
        )

    def _input(self, row: Row) -> Any:
        history = convert_to_messages(row.history)
        if self._question_key is None:
            return row.question
        if self._question_key == "messages":
            return {"messages": convert_to_messages([*history, ("user", row.question)])}
        known = {"chat_history": history, "history": history, "context": "\n\n".join(row.contexts)}
        given = {key: value for key, value in known.items() if key in self._keys or (history and key == "chat_history")}
        return {**given, self._question_key: row.question}


def _input_keys(chain: Runnable[Any, Any]) -> set[str]:
    if builder := getattr(chain, "builder", None):  # a graph
        return set(builder.schemas[builder.input_schema])
    if getattr(chain, "config", {}).get("run_name") == "retrieval_chain":  # its schema does not tell
        return {"input", "chat_history"}
    return set(getattr(chain.get_input_schema(), "model_fields", ())) - {"root"}


class _UnguardedRecorder(Recorder):
    is_guarded = False

    def on_custom_event(self, name: str, data: Any, **_: Any) -> None:
        self.is_guarded |= name == VERDICT_EVENT
