"""A chat model that follows a script, for testing guarded chains and agents."""

import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

from guardrail.testing import Script, ScriptedModel
from guardrail_langchain.chat_local import ChatLocal


class ScriptedChatModel(ChatLocal):
    """Takes the arguments of `guardrail.testing.ScriptedModel`. Given tools, it first calls one with the question."""

    def __init__(self, script: Script, default: str = "I don't know.") -> None:
        super().__init__(ScriptedModel(script, default))

    def bind_tools(self, tools: Sequence[Any], **_: Any) -> Runnable[Any, AIMessage]:
        return self.bind(tool=convert_to_openai_tool(tools[0])["function"])

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> ChatResult:
        if (tool := options.get("tool")) and isinstance(messages[-1], HumanMessage):
            arguments = dict.fromkeys(list(tool["parameters"]["properties"])[:1], str(messages[-1].text))
            message = AIMessage("", tool_calls=[{"name": tool["name"], "args": arguments, "id": str(uuid.uuid4())}])
            return ChatResult(generations=[ChatGeneration(message=message)])
        return super()._generate(messages)

    def _stream(
        self, messages: list[BaseMessage], stop: list[str] | None = None, run_manager: Any = None, **options: Any
    ) -> Iterator[ChatGenerationChunk]:
        message = self._generate(messages, **options).generations[0].message
        assert isinstance(message, AIMessage)
        for word in re.findall(r"\s*\S+", str(message.text)) or [""]:
            yield ChatGenerationChunk(message=AIMessageChunk(content=word, tool_calls=message.tool_calls))
