"""One guarded run, as `guard()` and the middleware both make it: record, judge, announce, and act."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from langchain_core.callbacks import BaseCallbackManager, adispatch_custom_event, dispatch_custom_event
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import set_config_context

from guardrail import Guard, Verdict
from guardrail.exchange import Exchange
from guardrail.model import Model
from guardrail.scope import Scope, current_scope
from guardrail_langchain.privacy import GRAPH_RUNTIME, unstreamed
from guardrail_langchain.reconstruction import reconstruct
from guardrail_langchain.recorder import Recorder
from guardrail_langchain.sampler import as_model
from guardrail_langchain.selectors import Selectors
from guardrail_langchain.withholding import withhold

VERDICT_EVENT = "guardrail_verdict"


class Enforcer:
    """A guard, and the options that only a chain has."""

    def __init__(self, llm: Runnable[Any, Any] | Model, *, abstention: str = "I'm not sure.", **options: Any) -> None:
        self.abstention, self.selectors = abstention, Selectors.take(options)
        handling = {
            "uncertain": options.get("on_uncertain"),
            "failed": options.get("on_error") or options.get("on_uncertain"),
        }
        self.handoffs = {status: choice for status, choice in handling.items() if isinstance(choice, Runnable)}
        options |= {name: "abstain" for name in ("on_uncertain", "on_error") if isinstance(options.get(name), Runnable)}
        self.guard = Guard(as_model(llm), **options)


class Run:
    _exchange: Exchange

    def __init__(self, enforcer: Enforcer, input: Any, config: RunnableConfig) -> None:
        self._enforcer, self._input, self._config = enforcer, input, config
        self.record = Recorder()
        self.scope = Scope(layers=enforcer.guard.rules.layers, batch_caches=current_scope().batch_caches)
        inner = unstreamed(config) if enforcer.guard.can_withhold else config
        assert isinstance(inner["callbacks"], BaseCallbackManager)
        callbacks = inner["callbacks"].copy()
        callbacks.add_handler(self.record)
        self._id = str(callbacks.parent_run_id)
        self.inner_config: RunnableConfig = {**inner, "callbacks": callbacks}

    def call(self, step: Callable[[], Any]) -> Any:
        with self.scope.active(), set_config_context(self.inner_config) as context:
            return context.run(step)

    async def acall(self, step: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        with self.scope.active(), set_config_context(self.inner_config) as context:
            return await asyncio.create_task(step(), context=context)

    def judge(self, output: Any) -> Verdict:
        with self.scope.active():
            verdict = next(self._enforcer.guard.judge([self._reconstruct(output)]))
        dispatch_custom_event(VERDICT_EVENT, self._write_to_graph(verdict.for_end_user()), config=self._config)
        return verdict

    async def ajudge(self, output: Any) -> Verdict:
        with self.scope.active():
            verdict = await self._enforcer.guard.ajudge(self._reconstruct(output))
        await adispatch_custom_event(VERDICT_EVENT, self._write_to_graph(verdict.for_end_user()), config=self._config)
        return verdict

    def respond(self, output: Any, verdict: Verdict) -> Any:
        handoff = self._enforcer.handoffs.get(verdict.status)
        return handoff.invoke(self._input, self._config) if handoff else self._without_answer(output, verdict)

    async def arespond(self, output: Any, verdict: Verdict) -> Any:
        handoff = self._enforcer.handoffs.get(verdict.status)
        return await handoff.ainvoke(self._input, self._config) if handoff else self._without_answer(output, verdict)

    def _reconstruct(self, output: Any) -> Exchange:
        self._exchange = reconstruct(self.record, self._input, output, self._enforcer.selectors, self._id)
        return self._exchange

    def _without_answer(self, output: Any, verdict: Verdict) -> Any:
        return withhold(output, self._enforcer.abstention, self._exchange, self.record) if verdict.withheld else output

    def _write_to_graph(self, verdict: Verdict) -> Verdict:
        """A graph's `custom` stream does not carry LangChain's events."""
        if runtime := self._config.get("configurable", {}).get(GRAPH_RUNTIME):
            runtime.stream_writer({VERDICT_EVENT: verdict})
        return verdict
