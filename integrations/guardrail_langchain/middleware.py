"""`GuardrailMiddleware`: guard the final answers of an agent from `create_agent`."""

import inspect
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, ensure_config

from guardrail import Guard, UsageError, Verdict
from guardrail.model import Model
from guardrail_langchain.enforcement import Enforcer, Run
from guardrail_langchain.messages import calls_tools
from guardrail_langchain.outputs import shown_text
from guardrail_langchain.selectors import Selectors

try:
    from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
except ImportError as error:
    raise ImportError('GuardrailMiddleware needs LangChain\'s agents: pip install "rag-guardrail[agents]"') from error

_MODELS_KEPT = 8


class GuardrailMiddleware(AgentMiddleware[Any, Any, Any]):
    """Judges each reply that calls no tool, against the tools' results. It takes the options of `guard()`.

    Put it first in the list, so that it judges what the other middleware let through. `llm` draws the samples, and is
    by default the model of each call.
    """

    def __init__(self, llm: Runnable[Any, Any] | Model | None = None, **options: Any) -> None:
        known = {*inspect.signature(Guard).parameters, *Selectors.__dataclass_fields__, "abstention"}
        if unknown := options.keys() - known:
            raise UsageError(f"GuardrailMiddleware has no option {', '.join(sorted(unknown))}.")
        self._options = options
        self._given = None if llm is None else Enforcer(llm, **options)
        self._recent: list[tuple[object, Enforcer]] = []

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        run = self._run(request)
        response: ModelResponse[Any] = run.call(partial(handler, request))
        if calls_tools(answer := _answer(response)):
            return response
        verdict = run.judge(answer)
        return _response(response, run.respond(AIMessage(""), verdict), verdict)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        async def call() -> ModelResponse[Any]:
            return await handler(request)

        run = self._run(request)
        response: ModelResponse[Any] = await run.acall(call)
        if calls_tools(answer := _answer(response)):
            return response
        verdict = await run.ajudge(answer)
        return _response(response, await run.arespond(AIMessage(""), verdict), verdict)

    def _run(self, request: ModelRequest[Any]) -> Run:
        enforcer = self._given or next((kept for model, kept in self._recent if model is request.model), None)
        if enforcer is None:
            enforcer = Enforcer(request.model, **self._options)
            self._recent = [(request.model, enforcer), *self._recent][:_MODELS_KEPT]
        run = Run(enforcer, state := {**request.state, "messages": request.messages}, ensure_config())
        run.record.on_chain_start(None, state)  # the node started before there was a recorder
        return run


def _answer(response: ModelResponse[Any]) -> Any:
    if response.structured_response is not None:
        return response.structured_response
    return next(message for message in reversed(response.result) if isinstance(message, AIMessage))


def _response(draft: ModelResponse[Any], replacement: Any, verdict: Verdict) -> ModelResponse[Any]:
    if not verdict.withheld:
        return draft
    text = shown_text(replacement)
    return ModelResponse([AIMessage(str(replacement) if text is None else text)])
