"""Turning messages into a model's tokens."""

from itertools import accumulate
from typing import Any

from jinja2 import TemplateError

from guardrail.exchange import Message, Prompt
from guardrail.prompts import as_transcript

_LOOK_BACK = 4  # tokens: what one adds to a text depends on those before it, as when a character takes several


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


def token_ends(tokenizer: Any, tokens: list[int]) -> list[int]:
    """Where each token ends in the reply that they spell, which has no space at its start."""

    def decoded(start: int, stop: int) -> str:
        return str(tokenizer.decode(tokens[max(start, 0) : stop], skip_special_tokens=True))

    added = (len(decoded(at - _LOOK_BACK, at + 1)) - len(decoded(at - _LOOK_BACK, at)) for at in range(len(tokens)))
    whole = decoded(0, len(tokens))
    return [max(end - len(whole) + len(whole.lstrip()), 0) for end in accumulate(added)]


def _apply_template(tokenizer: Any, prompt: Prompt) -> list[int]:
    encoded = tokenizer.apply_chat_template(
        [message._asdict() for message in prompt],
        add_generation_prompt=True,
        enable_thinking=False,
        sanitize_control_tokens=True,
        tokenizer_kwargs={"verbose": False},  # the caller deals with a prompt that is too long
    )
    return list(encoded["input_ids"])
