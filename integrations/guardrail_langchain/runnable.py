"""`guard()`: a Runnable that runs a chain once, and decides whether its answer goes out."""

import asyncio
from typing import Any

from langchain_core.callbacks import AsyncCallbackManagerForChainRun, BaseCallbackManager, CallbackManagerForChainRun
from langchain_core.runnables import Runnable, RunnableConfig, RunnableSerializable
from langchain_core.runnables.config import patch_config, set_config_context
from langchain_core.runnables.history import RunnableWithMessageHistory

from guardrail import Guard, UsageError, Verdict
from guardrail.model import Model
from guardrail.scope import request_scope
from guardrail_langchain.outputs import withhold
from guardrail_langchain.reconstruction import reconstruct
from guardrail_langchain.recorder import Recorder
from guardrail_langchain.sampler import as_model

ABSTENTION = "I'm not sure."


def guard(
    chain: Runnable[Any, Any],
    *,
    llm: Runnable[Any, Any] | Model,
    abstention: str = ABSTENTION,
    include_verdict: bool = False,
    **options: Any,
) -> Runnable[Any, Any]:
    """Wrap a retrieval chain. The result takes the same input and gives the same type of output.

    Args:
        llm: The chat model that the chain calls. A copy of it draws the samples.
        abstention: What stands in the place of a withheld answer.
        include_verdict: Return `{"output": ..., "verdict": Verdict}`.
        options: Those of `guardrail.Guard`, such as `profile`, `on_uncertain` and `on_verdict`.
    """
    if not isinstance(chain, Runnable):
        raise UsageError(
            f"`chain` must be a Runnable, not a {type(chain).__name__}. Wrap a function in RunnableLambda."
        )
    checker = Guard(as_model(llm), **options)
    if checker.can_withhold and _saves_history(chain):
        raise UsageError(
            "This chain would save a withheld answer to its history. Put the guard inside instead: "
            "RunnableWithMessageHistory(guard(chain, llm=llm), ...)."
        )
    return GuardedChain(chain, checker, abstention, include_verdict)


class GuardedChain(Runnable[Any, Any]):
    """Its streams yield once, when the verdict is in."""

    def __init__(self, chain: Runnable[Any, Any], checker: Guard, abstention: str, include_verdict: bool) -> None:
        self.chain, self.checker = chain, checker
        self._abstention, self._include_verdict = abstention, include_verdict

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        return self.chain.get_input_schema(config)

    def get_output_schema(self, config: RunnableConfig | None = None) -> Any:
        return super().get_output_schema(config) if self._include_verdict else self.chain.get_output_schema(config)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        def run(input: Any, run_manager: CallbackManagerForChainRun, config: RunnableConfig) -> Any:
            record = Recorder()
            with request_scope(layers=self.checker.rules.layers):
                with set_config_context(private := self._private(config, record)) as context:
                    output = context.run(self.chain.invoke, input, private, **kwargs)
                exchange = reconstruct(record, input, output, str(run_manager.run_id))
                return self._respond(output, next(self.checker.judge([exchange])), record)

        return self._call_with_config(run, input, config)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        async def run(input: Any, run_manager: AsyncCallbackManagerForChainRun, config: RunnableConfig) -> Any:
            record = Recorder()
            with request_scope(layers=self.checker.rules.layers):
                with set_config_context(private := self._private(config, record)) as context:
                    output = await asyncio.create_task(self.chain.ainvoke(input, private, **kwargs), context=context)
                exchange = reconstruct(record, input, output, str(run_manager.run_id))
                return self._respond(output, await self.checker.ajudge(exchange), record)

        return await self._acall_with_config(run, input, config)

    def _private(self, config: RunnableConfig, record: Recorder) -> RunnableConfig:
        """The caller's tracing, plus the recorder, less whatever would stream a draft that may yet be withheld."""
        assert isinstance(config["callbacks"], BaseCallbackManager)
        callbacks = config["callbacks"].copy()
        if self.checker.can_withhold:
            for handler in [handler for handler in callbacks.handlers if hasattr(handler, "tap_output_aiter")]:
                callbacks.remove_handler(handler)
        callbacks.add_handler(record)
        return patch_config(config, callbacks=callbacks)

    def _respond(self, output: Any, verdict: Verdict, record: Recorder) -> Any:
        if verdict.withheld:
            output = withhold(output, self._abstention, verdict.response, record)
        return {"output": output, "verdict": verdict} if self._include_verdict else output


def _saves_history(part: object) -> bool:
    if isinstance(part, RunnableWithMessageHistory):
        return True
    if isinstance(part, RunnableSerializable):
        part = vars(part)
    inner = part.values() if isinstance(part, dict) else part if isinstance(part, list | tuple) else ()
    return any(map(_saves_history, inner))
