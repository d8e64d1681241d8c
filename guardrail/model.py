"""What the guard asks of a model: completions, many at a time."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from guardrail.errors import ModelError
from guardrail.exchange import Prompt
from guardrail.usage import Usage

Vector = NDArray[np.float32]
Role = Literal["model", "observer", "nli"]


@dataclass(frozen=True)
class Request:
    """One completion: written greedily, sampled, or given as `text` and only read."""

    prompt: Prompt
    text: str | None = None
    temperature: float = 0.0
    seed: int = 0
    """Tells the samples of one prompt apart."""
    max_tokens: int = 128
    layers: tuple[int, ...] = ()
    """The hidden states to keep. Layer 0 is the embeddings."""
    to: Role = "model"
    """An NLI model takes the prompt as its premise, and `text` as its hypothesis."""


@dataclass(frozen=True)
class Completion:
    text: str
    logprobs: Sequence[float] | None = None
    """Of each token, before temperature. A local model includes the one that ends the reply.

    From an NLI model, those of entailment and of contradiction.
    """
    states: Mapping[int, Vector] = field(default_factory=dict)
    """For each layer, the mean hidden state over the positions that predict those tokens."""
    usage: Usage = Usage()
    own_temperature: bool = False
    """Whether the provider took no temperature, and used one of its own."""
    token_ends: Sequence[int] = ()
    """Where in `text` each token ends. A local model gives these for all but samples."""
    token_states: Mapping[int, Vector] = field(default_factory=dict)
    """For those of the layers that are the model's `token_layers`, the state at each of those tokens."""


Result = Completion | ModelError


class Model(ABC):
    """Gets whole batches of requests, so that it can share whatever they have in common."""

    name: str
    layers: tuple[int, ...] = ()
    """The hidden states that it can give. A model that has them can also read a given text."""
    is_nli = False
    timeout: float | None = 60.0
    """The seconds that a check may take, unless the guard is told otherwise."""

    @property
    def token_layers(self) -> tuple[int, ...]:
        """Those that it keeps for every token: just past the middle, where a wrong answer shows most."""
        return tuple(sorted({self.layers[-1] * eighths // 8 for eighths in (4, 5, 6)})) if self.layers else ()

    @property
    def settings(self) -> dict[str, str]:
        """What changes its replies under the same name. A profile is calibrated for one value of these."""
        return {}

    @property
    def identity(self) -> str:
        """Everything that decides its replies. Stored evidence is filed under this."""
        return self.name

    @abstractmethod
    def complete(self, requests: Sequence[Request]) -> list[Result]:
        """One result for each request, in order, by the current scope's deadline.

        A failure is returned in its request's place. Misuse is raised.
        """

    async def acomplete(self, requests: Sequence[Request]) -> list[Result]:
        return await asyncio.to_thread(self.complete, requests)
