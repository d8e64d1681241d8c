"""One request to a server, and its reply, in no provider's terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from guardrail.exchange import Prompt
from guardrail.usage import Usage

_REASONING_TOKENS = 4096


@dataclass(frozen=True)
class Call:
    prompt: Prompt
    n: int
    temperature: float | None
    """None leaves it to the server."""
    logprobs: bool
    answer_tokens: int
    reasons: bool
    """Whether the model thinks before it answers, and so needs more room."""
    old_limit: bool
    """Whether the server knows `max_tokens` only, and not `max_completion_tokens`."""
    force_sampling: bool
    timeout: float | None = None

    @property
    def max_tokens(self) -> int:
        return self.answer_tokens + _REASONING_TOKENS * self.reasons

    @property
    def extra_body(self) -> dict[str, Any]:
        """The fields that some chat-completions servers need, and OpenAI's own does not take."""
        limit = {"max_tokens": self.max_tokens} if self.old_limit else {}
        sampling = {"generation_config": '{"do_sample": true, "top_k": 0, "top_p": 1.0}'} if self.force_sampling else {}
        return limit | sampling


class Choice(NamedTuple):
    text: str
    """Empty where it was refused or filtered."""
    logprobs: Sequence[float] | None = None
    cut: bool = False
    """Whether it ran into the limit on tokens."""


class Reply(NamedTuple):
    choices: list[Choice]
    usage: Usage
