"""One completion in the making."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import torch

from guardrail.model import Request


@dataclass(eq=False)
class Draft:
    request: Request
    prompt: list[int]
    stops: list[int]
    given: list[int] | None
    """The tokens of a text that is read and not written."""
    limit: int
    tokens: list[int] = field(default_factory=list)
    logprobs: list[float] = field(default_factory=list)
    states: list[dict[int, torch.Tensor]] = field(default_factory=list)
    """By layer, at the position that predicts each token."""
    computed_tokens: int = 0

    @property
    def stopped(self) -> bool:
        return self.given is None and bool(self.tokens) and self.tokens[-1] in self.stops

    @property
    def done(self) -> bool:
        return self.stopped or len(self.tokens) >= self.limit

    def advance(self, logprobs: torch.Tensor, states: dict[int, torch.Tensor]) -> int:
        """Take the next token, given the output of the position that predicts it."""
        token = self._choose(logprobs)
        self.tokens.append(token)
        self.logprobs.append(float(logprobs[token]))
        self.states.append({layer: states[layer] for layer in self.request.layers})
        return token

    def _choose(self, logprobs: torch.Tensor) -> int:
        if self.given is not None:
            if len(self.tokens) < len(self.given):
                return self.given[len(self.tokens)]
            return self.stops[int(logprobs[self.stops].argmax())]
        if self.request.temperature == 0:
            return int(logprobs.argmax())
        cumulative = (logprobs / self.request.temperature).softmax(-1).cumsum(-1, dtype=torch.float64)
        return int(torch.searchsorted(cumulative, cumulative[-1] * self._random.random()))

    @cached_property
    def _random(self) -> np.random.Generator:
        # A stream of its own makes a sample the same whatever it is decoded beside.
        return np.random.default_rng([zlib.crc32(np.array(self.prompt, dtype="<i8").tobytes()), self.request.seed])
