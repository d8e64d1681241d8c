"""The policy: ask for evidence until the answer can be judged. It does no I/O, so it can be replayed."""

import math
from dataclasses import dataclass, field, replace

from guardrail.errors import ModelError, PromptTooLongError
from guardrail.evidence import Asking, Collector
from guardrail.exchange import Exchange
from guardrail.model import Usage
from guardrail.rules import Rules
from guardrail.signals import measure, number
from guardrail.silence import is_silent, only_declines
from guardrail.verdict import Status

MAX_CHARACTERS = 5_000_000  # of a prompt and its answer: over a million tokens


@dataclass(frozen=True)
class Finding:
    status: Status
    reason: str
    risk: float | None = None
    signals: dict[str, float] = field(default_factory=dict)
    response: str = ""
    usage: Usage = Usage()


def examine(exchange: Exchange, rules: Rules, skip: bool = False) -> Asking[Finding]:
    collector, answer = Collector(exchange), exchange.answer or ""
    try:
        if exchange.characters > MAX_CHARACTERS and not skip:
            raise PromptTooLongError(f"the prompt and its answer are over the limit of {MAX_CHARACTERS:,} characters")
        answer = yield from collector.answer(
            rules.plan(rules.stages("")[0]) if exchange.contexts and not skip else None
        )
        finding = _without_evidence(exchange, answer, skip) or (yield from _score(collector, answer, rules))
    except ModelError as error:
        finding = Finding("failed", f"The check failed: {error}.")
    return replace(finding, response=answer, usage=collector.usage)


def _without_evidence(exchange: Exchange, answer: str, skip: bool) -> Finding | None:
    if skip:
        return Finding("unchecked", "Unchecked: skip_when named this turn.")
    if only_declines(answer):
        return Finding("declined", "The model declined to answer, or asked a question back.")
    if exchange.problem:
        raise ModelError(exchange.problem)
    if not exchange.contexts:
        return Finding("uncertain", "Retrieval found nothing to answer from.")
    if is_silent(answer):
        return Finding("uncertain", "The reply is empty, or says that it is a guess.")
    return None


def _score(collector: Collector, answer: str, rules: Rules) -> Asking[Finding]:
    for stage in rules.stages(answer):
        names = rules.signals(stage)
        evidence = yield from collector.evidence(answer, rules.plan(stage))
        numbers = measure(names, evidence, rules.profile.probes)
        if broken := [name for name, value in numbers.items() if not math.isfinite(value)]:
            raise ModelError(f"{broken[0]} is not a finite number")
        contributions = stage.contributions({name: numbers[name] for name in names if name in numbers})
        risk = max(stage.risk(contributions.values()), _dissent(numbers))
        if stage.stops_at(risk):
            break
    status, reason = _by_hand(risk, numbers, rules) if rules.thresholds else _by_profile(risk, rules)
    if status != "trusted" and not rules.thresholds:
        reason += _main_doubt(risk, numbers, contributions)
    return Finding(status, f"{reason}.", risk, numbers)


def _dissent(numbers: dict[str, float]) -> float:
    """By what share the samples prefer another answer. Fitting rarely sees this, so no weight may overrule it."""
    return numbers.get("confidence", 0.0) - numbers.get("agreement", 0.0)


def _by_profile(risk: float, rules: Rules) -> tuple[Status, str]:
    threshold, looser = rules.profile.threshold, rules.profile.flag_threshold
    if risk <= threshold:
        return "trusted", f"The risk of {risk:.2f} is within the threshold of {threshold:.2f}"
    status: Status = "borderline" if looser is not None and risk <= looser else "uncertain"
    return status, f"The risk of {risk:.2f} is above the threshold of {threshold:.2f}"


def _by_hand(risk: float, numbers: dict[str, float], rules: Rules) -> tuple[Status, str]:
    if _dissent(numbers) >= 0.5 or numbers.get("agreement") == 0:
        return "uncertain", "The samples give another answer"
    values = {**numbers, "risk": risk}
    if values.get("baseline_entropy") == 0:
        del values["resolution_ratio"]  # the model knew the answer already, so there was nothing to resolve
    for name, limit in rules.thresholds.items():
        too_high = name == "risk" or number(name).risky_when == "high"
        if name in values and (values[name] > limit if too_high else values[name] < limit):
            side = "above" if too_high else "below"
            return "uncertain", f"The {name} of {values[name]:.2f} is {side} the threshold of {limit:g}"
    return "trusted", "Every signal is within its threshold"


def _main_doubt(risk: float, numbers: dict[str, float], contributions: dict[str, float]) -> str:
    if risk == _dissent(numbers):
        return ": the samples prefer another answer"
    name = max(contributions, key=contributions.__getitem__, default=None)
    return f": {number(name).doubt.format(numbers[name])}" if name and contributions[name] > 0 else ""
