"""Turning messages into a model's tokens."""

from typing import Any

from jinja2 import TemplateError

from guardrail.exchange import Message, Prompt
from guardrail.prompts import as_transcript


def encode_prompt(tokenizer: Any, prompt: Prompt) -> list[int]:
    if not tokenizer.chat_template:
        return list(tokenizer.encode(as_transcript(prompt), split_special_tokens=True))
    try:
        return _apply_template(tokenizer, prompt)
    except TemplateError:
        if len(prompt) < 2 or prompt[0].role != "system":
            raise
        # Some templates have no system role.
        system, first, *rest = prompt
        return _apply_template(tokenizer, (Message(first.role, f"{system.content}\n\n{first.content}"), *rest))


def encode_reply(tokenizer: Any, text: str) -> list[int]:
    text = text if tokenizer.chat_template else f" {text}"
    return list(tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))


def _apply_template(tokenizer: Any, prompt: Prompt) -> list[int]:
    encoded = tokenizer.apply_chat_template(
        [message._asdict() for message in prompt],
        add_generation_prompt=True,
        enable_thinking=False,
        sanitize_control_tokens=True,
    )
    return list(encoded["input_ids"])
