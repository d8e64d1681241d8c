"""Guard a LangChain chain in one line."""

from guardrail_langchain.chat_local import ChatLocal
from guardrail_langchain.messages import short_answer_prompt
from guardrail_langchain.runnable import guard
from guardrail_langchain.sampler import as_model

__all__ = ["ChatLocal", "as_model", "guard", "short_answer_prompt"]
