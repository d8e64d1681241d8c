"""`Guard`: judge answers, and act on the judgement as the user asked."""

import inspect
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Literal, get_args

from guardrail.baselines import Baselines
from guardrail.drivers import adrive, drive
from guardrail.errors import UsageError
from guardrail.evidence import Asking
from guardrail.exchange import Exchange
from guardrail.model import Model
from guardrail.panel import Panel
from guardrail.policy import Finding, examine
from guardrail.profile import Profile
from guardrail.prompts import built_in_exchange
from guardrail.rules import Rules
from guardrail.scope import Limits
from guardrail.sinks import Check, Sink
from guardrail.verdict import Action, Status, UncertainAnswerError, Verdict

Handling = Literal["abstain", "flag", "raise"]
History = Sequence[Mapping[str, str]]


class UncalibratedWarning(UserWarning):
    """The guard was given a profile, but is used in a way that the profile's guarantee does not cover."""


class Guard:
    """Checks answers to questions over retrieved contexts.

    Args:
        model: Writes the samples, and the answer where none is given. With None, only the text is checked.
        observer: A `LocalModel` that reads each answer. It takes the place of the samples.
        nli: A `LocalNLI` that compares each sentence with the context by meaning.
        profile: A profile or its path. By default a shipped one, with no guarantee.
        signals: Use these and not the profile's.
        samples: Draw this many, all at once, and not the profile's few at a time.
        thresholds: Limits set by hand, such as `{"entropy": 0.5}`, in the place of the profile's threshold.
        on_uncertain: What to do with an answer that is too risky.
        on_error: What to do with one that could not be checked. By default, the same.
        on_verdict: Called with every verdict.
        sinks: Where every check is recorded, such as a `JsonlSink`.
        skip_when: Given the question, whether to let its answer pass unchecked.
        timeout: The seconds that a check may take. By default 60, and no limit with a local model or an observer.
        max_concurrency: The most calls that a check makes to a server at once.
        token_budget: The most tokens that it may spend there, prompts included.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        observer: Model | None = None,
        nli: Model | None = None,
        profile: Profile | str | PathLike[str] | None = None,
        signals: Sequence[str] | None = None,
        samples: int | None = None,
        thresholds: Mapping[str, float] | None = None,
        on_uncertain: Handling = "abstain",
        on_error: Handling | None = None,
        on_verdict: Callable[[Verdict], object] | None = None,
        sinks: Sequence[Sink] = (),
        skip_when: Callable[[str], bool] | None = None,
        timeout: float | None = None,
        max_concurrency: int = Limits.max_concurrency,
        token_budget: int = Limits.token_budget,
    ) -> None:
        self.model, self.panel = model, Panel(model, observer, nli)
        for option, value in {"on_uncertain": on_uncertain, "on_error": on_error or on_uncertain}.items():
            if value not in get_args(Handling):
                raise UsageError(f"`{option}` must be 'abstain', 'flag' or 'raise', not {value!r}.")
        if not isinstance(sinks, Sequence) or not all(isinstance(sink, Sink) for sink in sinks):
            raise UsageError('`sinks` must be a list, such as [JsonlSink("verdicts.jsonl")].')
        if any(map(inspect.iscoroutinefunction, (on_verdict, skip_when))):
            raise UsageError("`on_verdict` and `skip_when` must be plain functions, not async ones.")
        self.rules = Rules(self.panel, profile, signals, samples, thresholds)
        self._limits = Limits(self.panel.timeout if timeout is None else timeout, max_concurrency, token_budget)
        self._handling: dict[Status, Handling] = {"uncertain": on_uncertain, "failed": on_error or on_uncertain}
        self._on_verdict, self._sinks, self._skip_when = on_verdict, sinks, skip_when
        self._first_warning, self._baselines = threading.Lock(), Baselines()

    @property
    def can_withhold(self) -> bool:
        return any(handling != "flag" for handling in self._handling.values())

    def messages(self, question: str, contexts: str | Sequence[str], *, history: History = ()) -> list[dict[str, str]]:
        """The built-in prompt, for callers who write the answer themselves."""
        return [message._asdict() for message in built_in_exchange(question, contexts, history=history).prompt]

    def check(
        self, question: str, contexts: str | Sequence[str], answer: str | None = None, *, history: History = ()
    ) -> Verdict:
        """Judge `answer`, or write one with the built-in prompt and judge that."""
        return next(self.judge([built_in_exchange(question, contexts, answer, history)]))

    async def acheck(
        self, question: str, contexts: str | Sequence[str], answer: str | None = None, *, history: History = ()
    ) -> Verdict:
        return await self.ajudge(built_in_exchange(question, contexts, answer, history))

    def judge(self, exchanges: Iterable[Exchange]) -> Iterator[Verdict]:
        """A verdict for each exchange, in order. Neighbours reach the model as one batch."""
        jobs = ((exchange, self._decide(exchange)) for exchange in exchanges)
        for check in drive(self.panel, jobs, self._limits):
            yield self._deliver(check)

    async def ajudge(self, exchange: Exchange) -> Verdict:
        return self._deliver(await adrive(self.panel, self._decide(exchange), self._limits))

    def _decide(self, exchange: Exchange) -> Asking[Check]:
        started = time.time_ns()
        if self._skip_when and self._skip_when(exchange.question):
            exchange = replace(exchange, exemption="skip_when named this turn")
        finding = yield from examine(exchange, self.rules, self._baselines)
        calibrated = finding.risk is not None and self._is_calibrated(exchange, finding)
        verdict = Verdict(id=exchange.id, action=self._action(finding.status), calibrated=calibrated, **vars(finding))
        return Check(exchange, verdict, self.panel.name, started, time.time_ns())

    def _action(self, status: Status) -> Action:
        if status in ("trusted", "unchecked"):
            return "answer"
        return "flag" if status == "borderline" or self._handling.get(status) == "flag" else "abstain"

    def _is_calibrated(self, exchange: Exchange, finding: Finding) -> bool:
        if self.rules.is_shipped:
            return False
        departure = self.rules.departure(exchange, finding.quirks)
        if departure and self._first_warning.acquire(blocking=False):
            warnings.warn(f"The profile's guarantee does not apply: {departure}.", UncalibratedWarning, stacklevel=1)
        return departure is None

    def _deliver(self, check: Check) -> Verdict:
        for sink in self._sinks:
            sink.record(check)
        if self._on_verdict:
            self._on_verdict(check.verdict)
        if self._handling.get(check.verdict.status) == "raise":
            raise UncertainAnswerError(check.verdict)
        return check.verdict
