"""Sampling through any LangChain chat model, without touching the user's own."""

from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import Runnable
from langchain_core.runnables.base import RunnableBindingBase

from guardrail.errors import UsageError
from guardrail.model import Completion, Model, Request, Usage
from guardrail.remote import RemoteModel
from guardrail_langchain.chat_local import ChatLocal
from guardrail_langchain.messages import reply_text

# A cache, a fixed seed or a narrow top-p would make all samples alike. Streams and callbacks would expose them.
_SAMPLING_FIELDS = {"cache": False, "streaming": False, "disable_streaming": True, "callbacks": None}
_CLEARED = ("seed", "top_p", "top_k")
_OURS_TO_SET = (*_CLEARED, "temperature", "n", "stream")
_SETTINGS = ("max_tokens", "max_completion_tokens", "stop", "frequency_penalty", "presence_penalty", "reasoning_effort")


def as_model(llm: Runnable[Any, Any] | Model) -> Model:
    """A LangChain chat model, bound arguments included, as a model for `Guard` and `calibrate`."""
    bound: dict[str, Any] = {}
    while isinstance(llm, RunnableBindingBase):
        bound, llm = {**llm.kwargs, **bound}, llm.bound
    if isinstance(llm, Model):
        return llm
    if isinstance(llm, ChatLocal):
        return llm.engine
    if not isinstance(llm, BaseChatModel):
        raise UsageError(f"`llm` must be the chat model that the chain calls, not a {type(llm).__name__}.")
    return _ChatSampler(llm, bound)


class _ChatSampler(RemoteModel):
    def __init__(self, llm: BaseChatModel, bound: dict[str, Any]) -> None:
        self.name = llm._get_ls_params(**bound).get("ls_model_name") or type(llm).__name__
        self._llm = llm
        self._bound = _without_sampling(bound)

    @cached_property
    def settings(self) -> dict[str, str]:
        sent = self._llm._get_invocation_params(**self._bound)
        fixed = {} if "temperature" in type(self._llm).model_fields else {"temperature": "its own"}
        return {name: str(sent[name]) for name in _SETTINGS if sent.get(name)} | fixed

    @cached_property
    def identity(self) -> str:
        address = getattr(self._llm, "openai_api_base", None) or getattr(self._llm, "base_url", None)
        return f"{self.name} {address} {self._copy(0.0)._get_llm_string(**self._bound)}"

    def call(self, request: Request) -> Completion:
        return _completion(self._copy(request.temperature).generate([_messages(request)], **self._bound))

    async def acall(self, request: Request) -> Completion:
        return _completion(await self._copy(request.temperature).agenerate([_messages(request)], **self._bound))

    def _copy(self, temperature: float) -> BaseChatModel:
        fields = type(self._llm).model_fields
        changes: dict[str, Any] = {**_SAMPLING_FIELDS, **dict.fromkeys(_CLEARED), "temperature": temperature}
        for name in ("model_kwargs", "extra_body"):  # these override the fields
            if extra := getattr(self._llm, name, None):
                changes[name] = _without_sampling(extra)
        return self._llm.model_copy(update={name: value for name, value in changes.items() if name in fields})


def _without_sampling(arguments: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in arguments.items() if name not in _OURS_TO_SET}
    return {**kept, "extra_body": _without_sampling(kept["extra_body"])} if kept.get("extra_body") else kept


def _messages(request: Request) -> list[BaseMessage]:
    return convert_to_messages(request.prompt)


def _completion(result: LLMResult) -> Completion:
    generation = result.generations[0][0]
    assert isinstance(generation, ChatGeneration)
    billed = getattr(generation.message, "usage_metadata", None) or {}
    usage = Usage(1, billed.get("input_tokens", 0), billed.get("output_tokens", 0))
    return Completion(reply_text(generation.message).strip(), usage=usage)
