"""A local model as a LangChain chat model."""

import secrets
from dataclasses import replace
from os import PathLike
from typing import Any

from langchain_core.callbacks import CallbackManagerForLLMRun
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field

from guardrail.errors import ModelError, UsageError
from guardrail.model import Model, Request
from guardrail_langchain.messages import to_prompt


class ChatLocal(BaseChatModel):
    """Takes a model's name or folder, or a `LocalModel`. Inside `guard()`, the check reuses what it computed."""

    engine: Model = Field(exclude=True)
    model_name: str
    temperature: float = Field(0.0, ge=0)
    max_tokens: int = Field(512, gt=0)

    def __init__(self, model: Model | str | PathLike[str] | None = None, **options: Any) -> None:
        if not isinstance(model, Model):
            from guardrail_transformers import LocalModel  # only now, so that torch stays optional

            model = LocalModel() if model is None else LocalModel(model)
        options |= {"engine": model, "model_name": model.name}
        super().__init__(**options)

    @property
    def _llm_type(self) -> str:
        return "guardrail-local"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"model_name": self.model_name, "temperature": self.temperature, "max_tokens": self.max_tokens}

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: CallbackManagerForLLMRun | None = None,
        **overrides: Any,
    ) -> ChatResult:
        settings = {"temperature": self.temperature, "max_tokens": self.max_tokens}
        if unknown := [*(overrides.keys() - settings.keys()), *(["stop"] if stop else [])]:
            raise UsageError(f"ChatLocal takes temperature and max_tokens, but not {', '.join(unknown)}.")
        request = Request(to_prompt(messages), **{**settings, **overrides})
        request = replace(request, seed=secrets.randbits(63)) if request.temperature else request
        (reply,) = self.engine.complete([request])
        if isinstance(reply, ModelError):
            raise reply
        read, written = reply.usage.input_tokens, reply.usage.output_tokens
        message = AIMessage(
            reply.text,
            usage_metadata=UsageMetadata(input_tokens=read, output_tokens=written, total_tokens=read + written),
            response_metadata={"model_name": self.model_name},
        )
        return ChatResult(generations=[ChatGeneration(message=message)])
