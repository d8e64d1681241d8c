"""Between LangChain's messages and the core's."""

from collections.abc import Iterable

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, SystemMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate

from guardrail import prompts
from guardrail.exchange import Message, Prompt

_ROLES = {SystemMessage: "system", AIMessage: "assistant", ToolMessage: "tool"}


def short_answer_prompt() -> ChatPromptTemplate:
    """The built-in prompt, which profiles are calibrated with. Its variables are `context` and `question`."""
    return ChatPromptTemplate(list(prompts.with_context("{question}", ["{context}"])))


def to_prompt(messages: Iterable[BaseMessage]) -> Prompt:
    return tuple(Message(_role(message), str(message.text)) for message in messages)


def reply_text(message: BaseMessage) -> str:
    """What a reply says as an answer: nothing, if it is a refusal, was filtered or calls a tool."""
    filtered = getattr(message, "normalized_finish_reason", None) in ("content_filter", "refusal")
    blocked = filtered or message.additional_kwargs.get("refusal") or getattr(message, "tool_calls", None)
    return "" if blocked else str(message.text)


def _role(message: BaseMessage) -> str:
    if isinstance(message, ChatMessage):
        return message.role
    return next((role for kind, role in _ROLES.items() if isinstance(message, kind)), "user")
