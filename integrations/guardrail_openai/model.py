"""A model behind the chat-completions API, as the guard's `Model`."""

import asyncio
from functools import lru_cache
from typing import Any

import openai
from openai.types.chat.chat_completion import ChatCompletion
from openai.types.chat.chat_completion import Choice as SdkChoice

from guardrail.errors import UsageError
from guardrail.remote.calls import Call, Choice, Reply
from guardrail.remote.dialect import Dialect
from guardrail.remote.model import RemoteModel
from guardrail.usage import Usage


class OpenAIModel(RemoteModel):
    """`base_url` and `api_key` default to the SDK's own variables, OPENAI_BASE_URL and OPENAI_API_KEY."""

    def __init__(self, name: str, *, base_url: str | None = None, api_key: str | None = None) -> None:
        self.name, self.dialect = name, Dialect()
        try:
            self._client = client = openai.OpenAI(base_url=base_url, api_key=api_key, max_retries=0)
        except openai.OpenAIError:
            raise UsageError(
                "There is no API key: set OPENAI_API_KEY or pass api_key. A server that needs none takes any text."
            ) from None
        # An async client's connections belong to the event loop that opened them.
        self._async_client = lru_cache(4)(
            lambda loop: openai.AsyncOpenAI(base_url=client.base_url, api_key=client.api_key, max_retries=0)
        )

    @property
    def identity(self) -> str:
        return f"{self.name} {self._client.base_url}"

    def send(self, call: Call) -> Reply:
        return _reply(self._client.chat.completions.create(**self._arguments(call)))

    async def asend(self, call: Call) -> Reply:
        client = self._async_client(asyncio.get_running_loop())
        return _reply(await client.chat.completions.create(**self._arguments(call)))

    def _arguments(self, call: Call) -> dict[str, Any]:
        arguments = {
            "model": self.name,
            "messages": [message._asdict() for message in call.prompt],
            "n": call.n if call.n > 1 else None,  # some models refuse any n, even 1
            "temperature": call.temperature,
            "logprobs": call.logprobs or None,
            "max_completion_tokens": None if call.old_limit else call.max_tokens,
            "extra_body": call.extra_body,
            "timeout": call.timeout,
        }
        return {name: value for name, value in arguments.items() if value is not None}


def _reply(response: ChatCompletion) -> Reply:
    billed = response.usage
    usage = Usage(1, billed.prompt_tokens or 0, billed.completion_tokens or 0) if billed else Usage(1)
    return Reply([_choice(choice) for choice in response.choices], usage)


def _choice(choice: SdkChoice) -> Choice:
    content: Any = choice.message.content or ""
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return Choice("")
    if isinstance(content, list):  # outside OpenAI's own schema, but some servers do it
        content = "".join(block["text"] for block in content if block.get("type") == "text")
    tokens = (choice.logprobs and choice.logprobs.content) or []
    return Choice(content, [token.logprob for token in tokens], cut=choice.finish_reason == "length")
