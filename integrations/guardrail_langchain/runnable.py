"""`guard()`: a Runnable that runs a chain once, and decides whether its answer goes out."""

from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, closing
from functools import partial
from typing import Any

from langchain_core.runnables import AddableDict, Runnable, RunnableConfig

from guardrail import UsageError, Verdict
from guardrail.model import Model
from guardrail.scope import Scope
from guardrail_langchain.enforcement import Enforcer, Run
from guardrail_langchain.graph_streams import output_items, verdict_items
from guardrail_langchain.privacy import refuse_if_it_saves_drafts

_END = object()
_STREAM_OPTIONS = ("stream_mode", "subgraphs", "version")


def guard(
    chain: Runnable[Any, Any], *, llm: Runnable[Any, Any] | Model, include_verdict: bool = False, **options: Any
) -> Runnable[Any, Any]:
    """Wrap a retrieval chain or graph. The result takes the same input and gives the same type of output.

    Args:
        llm: The model that the chain calls. A copy of it draws the samples.
        include_verdict: Return `{"output": ..., "verdict": Verdict}`.
        options: Those of `guardrail.Guard`, such as `profile` and `on_verdict`, and the following.
        on_uncertain, on_error: May also be a Runnable, which gets the input and answers in the chain's place.
        abstention: What stands in the place of a withheld answer.
        question_from, context_from, answer_from: A key, or a function of the chain's input and output, for a chain
            in which the guard cannot find these.
    """
    if not isinstance(chain, Runnable):
        raise UsageError(
            f"`chain` must be a Runnable, not a {type(chain).__name__}. Wrap a function in RunnableLambda."
        )
    enforcer = Enforcer(llm, **options)
    if enforcer.guard.can_withhold:
        refuse_if_it_saves_drafts(chain)
    return GuardedChain(chain, enforcer, include_verdict)


class GuardedChain(Runnable[Any, Any]):
    """If it can withhold, its streams yield once, when the verdict is in. If it only flags, they are the chain's."""

    def __init__(self, chain: Runnable[Any, Any], enforcer: Enforcer, include_verdict: bool) -> None:
        self.chain, self.enforcer, self._include_verdict = chain, enforcer, include_verdict

    def get_input_schema(self, config: RunnableConfig | None = None) -> Any:
        return self.chain.get_input_schema(config)

    def get_output_schema(self, config: RunnableConfig | None = None) -> Any:
        return super().get_output_schema(config) if self._include_verdict else self.chain.get_output_schema(config)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        def whole(input: Any, run_manager: object, config: RunnableConfig) -> Any:
            items = self._whole(input, config, kwargs)
            return items if kwargs.get("stream_mode") not in (None, "values") else items[0]

        return self._call_with_config(whole, input, config)

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        async def whole(input: Any, run_manager: object, config: RunnableConfig) -> Any:
            items = await self._awhole(input, config, kwargs)
            return items if kwargs.get("stream_mode") not in (None, "values") else items[0]

        return await self._acall_with_config(whole, input, config)

    def batch(self, *arguments: Any, **options: Any) -> list[Any]:
        with Scope(batch_caches={}).active():
            return super().batch(*arguments, **options)

    async def abatch(self, *arguments: Any, **options: Any) -> list[Any]:
        with Scope(batch_caches={}).active():
            return await super().abatch(*arguments, **options)

    def stream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Iterator[Any]:
        def items(inputs: Iterator[Any], run_manager: object, config: RunnableConfig) -> Iterator[Any]:
            if self.enforcer.guard.can_withhold:
                yield from self._whole(next(inputs), config, kwargs)
                return
            run = Run(self.enforcer, next(inputs), config)
            with closing(self.chain.stream(input, run.inner_config, **kwargs)) as chunks:  # type: ignore[type-var]
                while (chunk := run.call(partial(next, chunks, _END))) is not _END:
                    yield self._chunk(chunk)
            yield from self._last_chunks(run.judge(run.record.output), kwargs)

        return self._transform_stream_with_config(iter([input]), items, config)

    async def astream(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> AsyncIterator[Any]:
        async def only() -> AsyncIterator[Any]:
            yield input

        async def items(inputs: AsyncIterator[Any], run_manager: object, config: RunnableConfig) -> AsyncIterator[Any]:
            if self.enforcer.guard.can_withhold:
                last = await self._awhole(await anext(inputs), config, kwargs)
            else:
                run = Run(self.enforcer, await anext(inputs), config)
                async with aclosing(self.chain.astream(input, run.inner_config, **kwargs)) as chunks:  # type: ignore[type-var]
                    while True:
                        with run.scope.active():
                            chunk = await anext(chunks, _END)
                        if chunk is _END:
                            break
                        yield self._chunk(chunk)
                last = self._last_chunks(await run.ajudge(run.record.output), kwargs)
            for item in last:
                yield item

        async for item in self._atransform_stream_with_config(only(), items, config):
            yield item

    def _whole(self, input: Any, config: RunnableConfig, options: dict[str, Any]) -> list[Any]:
        run = Run(self.enforcer, input, config)
        output = run.call(partial(self.chain.invoke, input, run.inner_config, **_for_invoke(options)))
        verdict = run.judge(output)
        return self._items(run.respond(output, verdict), verdict, options)

    async def _awhole(self, input: Any, config: RunnableConfig, options: dict[str, Any]) -> list[Any]:
        run = Run(self.enforcer, input, config)
        output = await run.acall(partial(self.chain.ainvoke, input, run.inner_config, **_for_invoke(options)))
        verdict = await run.ajudge(output)
        return self._items(await run.arespond(output, verdict), verdict, options)

    def _items(self, output: Any, verdict: Verdict, options: dict[str, Any]) -> list[Any]:
        items = [output]
        if options.get("stream_mode"):
            text = self.enforcer.abstention if verdict.withheld else verdict.response
            items = output_items(output, text, options) + verdict_items(verdict, options)
        return [{"output": item, "verdict": verdict} for item in items] if self._include_verdict else items

    def _chunk(self, chunk: Any) -> Any:
        return AddableDict(output=chunk) if self._include_verdict else chunk

    def _last_chunks(self, verdict: Verdict, options: dict[str, Any]) -> list[Any]:
        return [AddableDict(verdict=verdict)] if self._include_verdict else verdict_items(verdict, options)


def _for_invoke(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in _STREAM_OPTIONS}
