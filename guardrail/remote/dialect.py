"""What a server takes. It is found out from the first calls, and then remembered."""

import re
import time
from dataclasses import dataclass, replace

from guardrail.model import Request
from guardrail.remote.calls import Call, Reply

_NAMED = {
    "logprobs": re.compile(r"log_?probs?", re.IGNORECASE),
    "n": re.compile(r"(?<![\w\\])n\b|n_cmpl|candidate|(multiple|completion) choice", re.IGNORECASE),
    "temperature": re.compile(r"temperature", re.IGNORECASE),
    "old_limit": re.compile(r"max_completion_tokens"),
    "reasons": re.compile(r"max_(output_)?tokens"),
}
_SECONDS_TO_DISTRUST = 60.0


@dataclass
class Dialect:
    n: int = 128
    logprobs: bool = True
    temperature: bool = True
    reasons: bool = False
    old_limit: bool = False
    force_sampling: bool = False
    samples: bool = False
    """Whether it has given two different replies to one prompt."""
    _most_choices: int = 0
    _distrusted_until: float = 0.0

    def call(self, request: Request, n: int) -> Call:
        return Call(
            request.prompt,
            n=min(n, self.n),
            temperature=request.temperature if self.temperature else None,
            logprobs=self.logprobs and request.temperature > 0,
            answer_tokens=request.max_tokens,
            reasons=self.reasons,
            old_limit=self.old_limit,
            force_sampling=self.force_sampling and request.temperature > 0,
        )

    def as_told(self, call: Call, complaint: str) -> Call | None:
        """The call without what the server's complaint names."""
        return next((plainer for name, plainer in _plainer(call).items() if _NAMED[name].search(complaint)), None)

    def by_guess(self, call: Call) -> Call | None:
        """The call without its next extra, if the server has yet to take one with them all."""
        return (
            None
            if self._most_choices
            else next((plainer for name, plainer in _plainer(call).items() if name != "reasons"), None)
        )

    def learn(self, asked: Call, answered: Call, reply: Reply) -> None:
        """Only a call that succeeded teaches anything: a rejection may have been about the prompt."""
        if asked.logprobs:
            self.logprobs &= answered.logprobs
        if asked.temperature != 0:
            self._most_choices = max(self._most_choices, len(reply.choices))
        if len(reply.choices) < asked.n:
            self.n = self._most_choices
        self.temperature &= answered.temperature is not None
        self.reasons |= answered.reasons
        self.old_limit |= answered.old_limit or reply.usage.output_tokens > 2 * answered.n * answered.max_tokens

    @property
    def never_samples(self) -> bool:
        return not self.samples and time.monotonic() < self._distrusted_until

    def distrust(self) -> None:
        """For a while only, so that a server which has been mended is used again."""
        self._distrusted_until = time.monotonic() + _SECONDS_TO_DISTRUST


def _plainer(call: Call) -> dict[str, Call]:
    changes = {
        "logprobs": replace(call, logprobs=False),
        "n": replace(call, n=max(call.n // 2, 1)),
        "temperature": replace(call, temperature=None),
        "old_limit": replace(call, old_limit=True),
        "reasons": replace(call, reasons=True),
    }
    return {name: changed for name, changed in changes.items() if changed != call}
