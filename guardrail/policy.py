"""The policy: ask for evidence until the answer can be judged. It does no I/O, so it can be replayed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from guardrail.assessment import Assessment, assess
from guardrail.baselines import Baselines
from guardrail.collector import Collector, form_of
from guardrail.errors import ModelError, PromptTooLongError
from guardrail.evidence import Asking, Evidence
from guardrail.exchange import Exchange, Form
from guardrail.profile import Quirk
from guardrail.rules import Rules
from guardrail.signals import number
from guardrail.stage import Reach
from guardrail.text.markup import cited, labels, prose, without_reasoning
from guardrail.text.silence import is_silent, only_declines
from guardrail.usage import Usage
from guardrail.verdict import Sentence, Status

MAX_CHARACTERS = 5_000_000  # of a prompt and its answer: over a million tokens


@dataclass(frozen=True)
class Finding:
    status: Status
    reason: str
    risk: float | None = None
    signals: dict[str, float] = field(default_factory=dict)
    sentences: tuple[Sentence, ...] = ()
    quirks: frozenset[Quirk] | None = None
    """Of the samples, where there were any."""
    stops: Sequence[tuple[Reach, Usage]] = ()
    """After each stage, what was still open and what had been spent."""
    response: str = ""
    usage: Usage = Usage()


def examine(exchange: Exchange, rules: Rules, baselines: Baselines | None = None) -> Asking[Finding]:
    collector, answer = Collector(exchange, baselines), exchange.answer or ""
    try:
        if exchange.characters > MAX_CHARACTERS and not exchange.exemption:
            raise PromptTooLongError(f"the prompt and its answer are over the limit of {MAX_CHARACTERS:,} characters")
        will_score = exchange.contexts and not exchange.exemption
        answer = yield from collector.answer(rules.plan(rules.stages["short"][0]) if will_score else None)
        finding = without_evidence(exchange, answer) or (
            yield from _score(collector, answer, form_of(exchange, answer), rules)
        )
    except ModelError as error:
        finding = Finding("failed", f"The check failed: {error}.")
    return replace(finding, response=answer, usage=collector.usage)


def without_evidence(exchange: Exchange, answer: str) -> Finding | None:
    """The finding, where the text alone decides it."""
    if exchange.exemption:
        return Finding("unchecked", f"Unchecked: {exchange.exemption}.")
    silent = is_silent(prose(answer))
    if silent and only_declines(answer):
        return Finding("declined", "The model declined to answer, or asked a question back.")
    if exchange.problem:
        raise ModelError(exchange.problem)
    if not exchange.contexts:
        return Finding("uncertain", "Retrieval found nothing to answer from.")
    if silent:
        return Finding("uncertain", "The reply is empty, or says that it is a guess.")
    unknown = cited(without_reasoning(answer)) - set(range(1, (exchange.documents or len(exchange.contexts)) + 1))
    if unknown and unknown.difference(*map(labels, exchange.contexts)):
        return Finding("uncertain", "The answer cites a document that was not retrieved.")
    return None


def _score(collector: Collector, answer: str, form: Form, rules: Rules) -> Asking[Finding]:
    reach, stops = Reach(), []
    for stage in rules.stages[form]:
        try:
            evidence = yield from collector.evidence(answer, form, rules.plan(stage))
            found = assess(stage, rules.signals(stage), evidence, rules.profile.probes, reach)
        except ModelError:
            if rules.stops_early or reach.high == 1:
                raise
            # Under a threshold this high the guard would have passed the answer, and never met the failure.
            found = replace(found, risk=reach.high)
            break
        reach = stage.reach(found.risk, reach)
        stops.append((reach, collector.usage))
        if rules.is_settled(reach):
            break
    status, reason = _by_hand(found.risk, found.numbers, rules) if rules.thresholds else _by_profile(found, rules)
    return Finding(status, f"{reason}.", found.risk, found.numbers, found.sentences, _quirks(evidence), stops)


def _quirks(evidence: Evidence) -> frozenset[Quirk] | None:
    found: dict[Quirk, bool] = {
        "own temperature": any(sample.own_temperature for sample in evidence.samples),
        "no log-probabilities": not any(sample.logprobs for sample in evidence.samples),
    }
    return frozenset(quirk for quirk, holds in found.items() if holds) if evidence.samples else None


def _by_profile(found: Assessment, rules: Rules) -> tuple[Status, str]:
    risk, threshold, looser = found.risk, rules.profile.threshold, rules.profile.flag_threshold
    if risk <= threshold:
        return "trusted", f"The risk of {risk:.2f} is within the threshold of {threshold:.2f}"
    status: Status = "borderline" if looser is not None and risk <= looser else "uncertain"
    doubt = f": {found.doubt}" if found.doubt else ""
    digits = _digits_apart(risk, threshold)
    return status, f"The risk of {risk:.{digits}f} is above the threshold of {threshold:.{digits}f}{doubt}"


def _by_hand(risk: float, numbers: dict[str, float], rules: Rules) -> tuple[Status, str]:
    if numbers.get("dissent", 0) >= 0.5 or numbers.get("agreement") == 0:
        return "uncertain", "The samples give another answer"
    values = {**numbers, "risk": risk}
    if values.get("baseline_entropy") == 0:
        del values["resolution_ratio"]  # the model knew the answer already, so there was nothing to resolve
    if not values.keys() & rules.thresholds.keys() and "agreement_mass" in rules.thresholds:
        raise ModelError("agreement_mass needs log-probabilities, and the server gave none")
    for name, limit in rules.thresholds.items():
        too_high = name == "risk" or number(name).risky_when == "high"
        if name in values and (values[name] > limit if too_high else values[name] < limit):
            side, digits = "above" if too_high else "below", _digits_apart(values[name], limit)
            return "uncertain", f"The {name} of {values[name]:.{digits}f} is {side} the threshold of {limit:g}"
    return "trusted", "Every signal is within its threshold"


def _digits_apart(value: float, limit: float) -> int:
    """So that no reason says that 0.36 is above 0.36."""
    return next((digits for digits in range(2, 17) if round(value, digits) != round(limit, digits)), 17)
