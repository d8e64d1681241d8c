"""What is known about an answer: all that signals may read."""

from collections.abc import Generator, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Literal, Self, TypeVar

from guardrail.exchange import Exchange
from guardrail.model import Completion, Request, Result
from guardrail.prompts import without_examples
from guardrail.text.claims import Claim, claims
from guardrail.text.facts import Statement, Topic
from guardrail.text.markup import prose
from guardrail.text.sources import Sources
from guardrail.tokens import Tokens

T = TypeVar("T")
Asking = Generator[list[Request], list[Result], T]
"""A computation that yields requests and is sent their results. A driver runs it."""

Need = Literal["samples", "baseline", "reading", "entailment"]


@dataclass(frozen=True)
class Plan:
    """The evidence that some signals need."""

    needs: frozenset[Need]
    samples: int
    temperature: float
    layers: tuple[int, ...] = ()
    observed: bool = False
    """Whether an observer reads the answer, and not the model that wrote it."""
    contrasts: bool = False
    """Whether it is also read under the prompts that feature gaps are fitted with."""


@dataclass
class Evidence:
    """A failed or declined sample is empty: without it, the rest would look surer."""

    exchange: Exchange
    reply: str
    samples: Sequence[Completion] = ()
    """Free of markup."""
    baseline: Sequence[Completion] = ()
    """Samples with the context withheld."""
    readings: Sequence[Completion] = ()
    """The reply with its log-probabilities and hidden states, after each piece of the context. Most have one."""
    entailments: Sequence[Completion] = ()
    """For each claim, whether it follows from the context."""
    measured: dict[object, Any] = field(default_factory=dict, init=False)
    """What signals have made of it so far."""

    def afresh(self) -> Self:
        """A copy to give other samples to. It keeps what was worked out from the text alone."""
        fresh = copy(self)
        fresh.measured = {}
        vars(fresh).pop("key_tokens", None)
        return fresh

    @cached_property
    def answer(self) -> str:
        """The reply, free of markup."""
        return prose(self.reply)

    @cached_property
    def claims(self) -> list[Claim]:
        return claims(self.reply) or [Claim(0, len(self.reply), self.answer)]

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.exchange.contexts)

    @cached_property
    def rest_of_prompt(self) -> str:
        """What the model was told besides the contexts."""
        told = (content for _, content in without_examples(self.exchange.prompt))
        rest = (reduce(lambda text, context: text.replace(context, "\n"), self.exchange.contexts, one) for one in told)
        return "\n".join([self.exchange.question, *rest])

    @property
    def is_translated(self) -> bool:
        """Whether the answer's words cannot be expected in the context. Without a model, they are all there is."""
        has_model = bool(self.samples or self.readings)
        return has_model and self.sources.is_in_another_language(self.answer, self.exchange.question)

    @property
    def reading(self) -> Completion:
        """After the piece of the context that makes the reply most likely."""
        return max(self.readings, key=lambda reading: sum(reading.logprobs or ()))

    @cached_property
    def key_tokens(self) -> Tokens:
        return self.tokens(Claim(self.claims[0].start, self.claims[-1].end, self.answer))

    def tokens(self, claim: Claim) -> Tokens:
        """Those of its key words, after the piece of the context that makes them most likely."""
        key_words = self.statement(claim.text).key_words
        found = (Tokens.of(reading, self.reply, claim, key_words) for reading in self.readings)
        return max(found, key=lambda tokens: float(tokens.logprobs.sum()))

    def statements(self, samples: Sequence[Completion]) -> list[Statement]:
        return [self.statement(sample.text) for sample in samples]

    def statement(self, text: str) -> Statement:
        return self._topic.statement(text)

    @cached_property
    def _topic(self) -> Topic:
        return Topic(self.exchange.question, self.exchange.contexts)
