"""Guard a LangChain chain in one line."""

from typing import TYPE_CHECKING, Any

from guardrail_langchain.callback import GuardrailCallback
from guardrail_langchain.chat_local import ChatLocal
from guardrail_langchain.enforcement import VERDICT_EVENT
from guardrail_langchain.messages import short_answer_prompt
from guardrail_langchain.runnable import guard
from guardrail_langchain.sampler import as_model
from guardrail_langchain.scripted import ScriptedChatModel

if TYPE_CHECKING:
    from guardrail_langchain.middleware import GuardrailMiddleware

__all__ = [
    "VERDICT_EVENT",
    "ChatLocal",
    "GuardrailCallback",
    "GuardrailMiddleware",
    "ScriptedChatModel",
    "as_model",
    "guard",
    "short_answer_prompt",
]


def __getattr__(name: str) -> Any:
    if name != "GuardrailMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from guardrail_langchain.middleware import GuardrailMiddleware  # only now, so that `langchain` stays optional

    return GuardrailMiddleware
