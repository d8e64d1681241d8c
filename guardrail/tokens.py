"""The tokens that carry a claim. In a sentence that restates the question, the rest would drown them out."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from guardrail.model import Completion, Vector
from guardrail.text.claims import Claim
from guardrail.text.terms import stems
from guardrail.text.words import is_unspaced, word_spans


@dataclass(frozen=True)
class Tokens:
    logprobs: NDArray[np.float64]
    states: Mapping[int, Vector]
    """Their mean, by layer."""

    @classmethod
    def of(cls, reading: Completion, reply: str, claim: Claim, key_words: set[str]) -> Self:
        """Those of the claim's key words, or all of its tokens where it has none."""
        unread = len(reply.rstrip()) - len(reading.text)  # space or reasoning at the reply's start

        def ending_in(start: int, end: int) -> range:
            return range(*(bisect_right(reading.token_ends, claim.start + at - unread) for at in (start, end)))

        text = reply[claim.start : claim.end]
        known = key_words.union(*filter(is_unspaced, key_words))
        key = [
            at for start, end in word_spans(text) if known & {*stems(text[start:end])} for at in ending_in(start, end)
        ]
        chosen = key or list(ending_in(0, len(text))) or [len(reading.token_ends) - 1]
        states = {layer: by_token[chosen].mean(axis=0) for layer, by_token in reading.token_states.items()}
        assert reading.logprobs
        return cls(np.array([reading.logprobs[at] for at in chosen]), states)
