"""A model behind the chat-completions API, as the guard's `Model`."""

import asyncio
from functools import lru_cache
from typing import Any

import openai
from openai.types.chat import ChatCompletion

from guardrail.errors import UsageError
from guardrail.model import Completion, Request, Usage
from guardrail.remote import RemoteModel
from guardrail.scope import current_scope


class OpenAIModel(RemoteModel):
    """`base_url` and `api_key` default to the SDK's own variables, OPENAI_BASE_URL and OPENAI_API_KEY."""

    def __init__(self, name: str, *, base_url: str | None = None, api_key: str | None = None) -> None:
        self.name = name
        try:
            self._client = client = openai.OpenAI(base_url=base_url, api_key=api_key)
        except openai.OpenAIError:
            raise UsageError(
                "There is no API key: set OPENAI_API_KEY or pass api_key. A server that needs none takes any text."
            ) from None
        # An async client's connections belong to the event loop that opened them.
        self._async_client = lru_cache(4)(
            lambda loop: openai.AsyncOpenAI(base_url=client.base_url, api_key=client.api_key)
        )

    @property
    def identity(self) -> str:
        return f"{self.name} {self._client.base_url}"

    def call(self, request: Request) -> Completion:
        return _completion(self._client.chat.completions.create(**self._arguments(request)))

    async def acall(self, request: Request) -> Completion:
        client = self._async_client(asyncio.get_running_loop())
        return _completion(await client.chat.completions.create(**self._arguments(request)))

    def _arguments(self, request: Request) -> dict[str, Any]:
        seconds = current_scope().seconds_left()
        return {
            "model": self.name,
            "messages": [message._asdict() for message in request.prompt],
            "temperature": request.temperature,
            "max_completion_tokens": request.max_tokens,
            "timeout": self.timeout if seconds is None else seconds,
        }


def _completion(response: ChatCompletion) -> Completion:
    choice, billed = response.choices[0], response.usage
    blocked = choice.message.refusal or choice.finish_reason == "content_filter"
    usage = Usage(1, billed.prompt_tokens, billed.completion_tokens) if billed else Usage(1)
    return Completion("" if blocked else (choice.message.content or "").strip(), usage=usage)
