"""OpenAI, and the servers that speak its chat-completions API."""

from guardrail_openai.model import OpenAIModel

__all__ = ["OpenAIModel"]
