"""A fingerprint of the template behind a prompt, by which a profile knows the chain that it was certified on."""

from collections.abc import Iterator, Sequence
from typing import Any

from guardrail import prompts
from guardrail_langchain.recorder import ModelCall

_WORDING = ("template", "content", "prefix", "suffix", "variable_name", "id", "partial_variables")


def template_of(call: ModelCall, question: str, contexts: Sequence[str]) -> str:
    if prompts.is_built_in(call.prompt, question):
        return prompts.BUILT_IN
    if wording := list(_wording(call.template)):
        return prompts.fingerprint(wording)
    # No template was seen to run, so what varies is cut out of the prompt.
    turns = [turn for turn in call.prompt if turn.role == "system" or question in turn.content]
    return prompts.fingerprint(sorted({_frame(content, question, contexts) for _, content in turns} - {""}))


def _wording(part: Any, is_wording: bool = False) -> Iterator[str]:
    """The texts and classes of a serialised template. Its other fields change between processes."""
    if isinstance(part, dict) and part.get("type") != "not_implemented":
        for key, value in sorted(part.items()):
            yield from _wording(value, is_wording or key in _WORDING)
    elif isinstance(part, list):
        yield from (text for item in part for text in _wording(item, is_wording))
    elif isinstance(part, str) and is_wording:
        yield part


def _frame(content: str, question: str, contexts: Sequence[str]) -> str:
    if spans := [(start, start + len(text)) for text in contexts if (start := content.find(text)) >= 0]:
        content = content[: min(spans)[0]] + content[max(end for _, end in spans) :]
    return "".join(content.rsplit(question, 1)).strip() if question else content
