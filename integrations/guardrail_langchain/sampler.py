"""Sampling through any LangChain model, without touching the user's own."""

import weakref
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel, BaseLLM
from langchain_core.messages import convert_to_messages
from langchain_core.outputs import ChatGeneration, Generation, LLMResult
from langchain_core.runnables import Runnable, RunnableWithFallbacks
from langchain_core.runnables.base import RunnableBindingBase
from langchain_core.runnables.configurable import DynamicRunnable

from guardrail.errors import UsageError
from guardrail.model import Model
from guardrail.prompts import as_transcript
from guardrail.remote.calls import Call, Choice, Reply
from guardrail.remote.dialect import Dialect
from guardrail.remote.model import RemoteModel
from guardrail.usage import Usage
from guardrail_langchain.chat_local import ChatLocal
from guardrail_langchain.messages import finish_reason, reply_text
from guardrail_langchain.recorder import answer_settings

# A cache, a fixed seed or a narrow top-p would make all samples alike. Streams and callbacks would expose them.
_SAMPLING_FIELDS = {"cache": False, "streaming": False, "disable_streaming": True, "callbacks": None, "max_retries": 0}
_CLEARED = ("seed", "top_p", "top_k", "top_logprobs")
_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
_NOT_AN_ANSWER = ("tools", "tool_choice", "parallel_tool_calls", "response_format")
_OURS_TO_SET = (
    *_CLEARED,
    *_LIMITS,
    *_NOT_AN_ANSWER,
    "temperature",
    "n",
    "logprobs",
    "stream",
    "stream_options",
    "timeout",
)
_SDK_CLIENTS = {"root_client": "client", "root_async_client": "async_client"}

# What was found out about each live model, so that a guard built for each request does not find it out again.
_known: dict[int, dict[str, Dialect]] = {}


def as_model(llm: Runnable[Any, Any] | Model) -> Model:
    """A LangChain model, bound arguments included, as a model for `Guard` and `calibrate`."""
    bound: dict[str, Any] = {}
    while isinstance(llm, RunnableBindingBase | RunnableWithFallbacks | DynamicRunnable):
        if isinstance(llm, RunnableBindingBase):
            bound, llm = {**llm.kwargs, **bound}, llm.bound
        else:
            llm = llm.runnable if isinstance(llm, RunnableWithFallbacks) else llm.default
    if isinstance(llm, Model):
        return llm
    if isinstance(llm, ChatLocal):
        return llm.engine
    if not isinstance(llm, BaseChatModel | BaseLLM):
        raise UsageError(
            f"`llm` must be the chat model that the chain calls, not a {type(llm).__name__}. "
            "Pass it without a parser or with_structured_output."
        )
    if pipeline := getattr(getattr(llm, "llm", llm), "pipeline", None):  # ChatHuggingFace, in this process
        from guardrail_transformers import LocalModel

        return LocalModel.sharing(pipeline.model, getattr(llm, "tokenizer", None) or pipeline.tokenizer)
    return _Sampler(llm, bound)


class _Sampler(RemoteModel):
    def __init__(self, llm: BaseChatModel | BaseLLM, bound: dict[str, Any]) -> None:
        self.name = llm._get_ls_params(**bound).get("ls_model_name") or type(llm).__name__
        self._llm, self._bound, self._fields = llm, bound, type(llm).model_fields
        if id(llm) not in _known:
            _known[id(llm)] = {}
            weakref.finalize(llm, _known.pop, id(llm), None)
        self.dialect = _known[id(llm)].setdefault(self.name, self._first_guess())

    @cached_property
    def settings(self) -> dict[str, str]:
        return answer_settings({**self._llm._identifying_params, **self._bound})

    @cached_property
    def identity(self) -> str:
        address = getattr(self._llm, "openai_api_base", None) or getattr(self._llm, "base_url", None)
        described = (
            self._llm._get_llm_string() if isinstance(self._llm, BaseChatModel) else self._llm._identifying_params
        )
        return f"{self.name} {address} {described} {sorted(self._bound.items())}"

    def send(self, call: Call) -> Reply:
        return self._reply(self._copy(call).generate([self._input(call)], **self._arguments(call)))

    async def asend(self, call: Call) -> Reply:
        return self._reply(await self._copy(call).agenerate([self._input(call)], **self._arguments(call)))

    def _first_guess(self) -> Dialect:
        return Dialect(
            n=Dialect.n if "n" in self._fields else 1,
            logprobs="logprobs" in self._fields and isinstance(self._llm, BaseChatModel),
            temperature="temperature" in self._fields,
        )

    @cached_property
    def _plain(self) -> Any:
        changes: dict[str, Any] = {**_SAMPLING_FIELDS, **dict.fromkeys(_CLEARED)}
        for name in ("model_kwargs", "extra_body"):  # these override the fields
            if extra := getattr(self._llm, name, None):
                changes[name] = _without_ours(extra)
        for root, completions in _SDK_CLIENTS.items():  # `max_retries` on a copy does not reach a shared client
            if client := getattr(self._llm, root, None):
                changes[root] = client.with_options(max_retries=0)
                changes[completions] = changes[root].chat.completions
        return self._with(self._llm, changes)

    def _copy(self, call: Call) -> Any:
        changes: dict[str, Any] = {
            "temperature": call.temperature,
            "n": call.n if call.n > 1 else self._fields["n"].default if "n" in self._fields else None,
            "logprobs": call.logprobs or None,
            **dict.fromkeys(_LIMITS, None if call.old_limit and "extra_body" in self._fields else call.max_tokens),
        }
        return self._with(self._plain, changes)

    def _with(self, llm: Any, changes: dict[str, Any]) -> Any:
        return llm.model_copy(update={name: value for name, value in changes.items() if name in self._fields})

    def _arguments(self, call: Call) -> dict[str, Any]:
        arguments = _without_ours(self._bound)
        if "root_client" in self._fields:
            extra = {**(arguments.get("extra_body") or self._plain.extra_body or {}), **call.extra_body}
            arguments |= {"timeout": call.timeout, "extra_body": extra}  # its client has no timeout of its own
        return arguments

    def _input(self, call: Call) -> Any:
        if isinstance(self._llm, BaseChatModel):
            return convert_to_messages(call.prompt)
        return call.prompt[0].content if len(call.prompt) == 1 else as_transcript(call.prompt)

    def _reply(self, result: LLMResult) -> Reply:
        generations = result.generations[0]
        # Every message repeats the usage of the whole request.
        billed = getattr(getattr(generations[0], "message", None), "usage_metadata", None) or {}
        total = (result.llm_output or {}).get("token_usage") or {}
        read = billed.get("input_tokens") or total.get("prompt_tokens") or 0
        written = billed.get("output_tokens") or total.get("completion_tokens") or 0
        return Reply([_choice(generation) for generation in generations], Usage(1, read, written))


def _without_ours(arguments: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in arguments.items() if name not in _OURS_TO_SET}
    return {**kept, "extra_body": _without_ours(kept["extra_body"])} if kept.get("extra_body") else kept


def _choice(generation: Generation) -> Choice:
    if not isinstance(generation, ChatGeneration):
        return Choice(generation.text.partition("\nuser:")[0])  # it would go on with the transcript
    message = generation.message
    logprobs = message.response_metadata.get("logprobs")
    tokens = (isinstance(logprobs, dict) and logprobs.get("content")) or []
    cut = finish_reason(message) in ("length", "max_tokens")
    return Choice(reply_text(message), [token["logprob"] for token in tokens], cut)
