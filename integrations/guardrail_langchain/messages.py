"""Between LangChain's messages and the core's."""

import re
from collections.abc import Iterable

from langchain_core.messages import AIMessage, BaseMessage, ChatMessage, SystemMessage, ToolMessage, convert_to_messages
from langchain_core.prompts import ChatPromptTemplate

from guardrail import prompts
from guardrail.exchange import Message, Prompt

_ROLES = {SystemMessage: "system", AIMessage: "assistant"}
_ROLE_NAMES = ("user", "human", "assistant", "ai", "system")
_TEMPLATE_TOKENS = re.compile(r"(\s*(<[^<>\s]+>|\[/INST\])(assistant|model)?)+\s*")


def short_answer_prompt() -> ChatPromptTemplate:
    """The built-in prompt, which asks for a short answer. Its variables are `context` and `question`."""
    return ChatPromptTemplate(list(prompts.with_context("{question}", ["{context}"])))


def to_prompt(messages: Iterable[BaseMessage]) -> Prompt:
    """As plain turns, which any model takes: a tool's result becomes the user's, and the call to it is left out."""
    return tuple(Message(_role(message), str(message.text)) for message in messages if not calls_tools(message))


def conversation(messages: Iterable[BaseMessage]) -> Prompt:
    """What was said before the latest question."""
    said = prompts.without_examples(to_prompt(message for message in messages if not isinstance(message, ToolMessage)))
    turns = [turn for turn in said if turn.role in ("user", "assistant")]
    while turns and turns.pop().role != "user":
        pass
    return tuple(turns)


def as_message(item: object) -> BaseMessage | None:
    """A turn in any of the forms that LangChain takes: a message, a dict with a role, or a pair."""
    match item:
        case BaseMessage():
            return item
        case {"role": str(role), "content": _} | tuple((str(role), str())) if role in _ROLE_NAMES:
            return convert_to_messages([item])[0]  # type: ignore[list-item]
    return None


def calls_tools(message: object) -> bool:
    return isinstance(message, AIMessage) and bool(message.tool_calls or message.invalid_tool_calls)


def reply_text(message: BaseMessage) -> str:
    """What a reply says as an answer: nothing, if it is a refusal, was filtered or calls a tool."""
    blocked = finish_reason(message) in ("content_filter", "refusal") or message.additional_kwargs.get("refusal")
    return "" if blocked or calls_tools(message) else str(message.text)


def finish_reason(message: BaseMessage) -> str | None:
    reasons = map(
        message.response_metadata.get, ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason")
    )
    return next(filter(None, reasons), None)


def without_echo(reply: str, prompt: Prompt) -> str:
    """A Hugging Face pipeline gives the prompt back, in its chat template, before its own words."""
    asked = prompt[-1].content.strip() if prompt else ""
    rest = reply.partition(asked)[2] if asked else ""
    opening = _TEMPLATE_TOKENS.match(rest)
    return rest[opening.end() :] if opening and reply.startswith(("<", "[")) else reply


def _role(message: BaseMessage) -> str:
    if isinstance(message, ChatMessage):
        return message.role
    return next((role for kind, role in _ROLES.items() if isinstance(message, kind)), "user")
