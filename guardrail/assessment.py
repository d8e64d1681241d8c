"""From evidence to a risk: for the answer, and for each of its sentences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from guardrail.errors import ModelError
from guardrail.evidence import Evidence
from guardrail.regression import Regression
from guardrail.signals import Probes, floors, measure, measure_sentences, number
from guardrail.stage import Reach, Stage
from guardrail.verdict import Sentence

_TINY = 1e-12


@dataclass(frozen=True)
class Assessment:
    risk: float
    numbers: dict[str, float]
    doubt: str | None
    """What raised the risk most, for a person."""
    sentences: tuple[Sentence, ...]


def assess(stage: Stage, names: list[str], evidence: Evidence, probes: Probes, reach: Reach) -> Assessment:
    numbers, by_sentence = measure_with(stage.sentences, names, evidence, probes)
    if broken := [name for name, value in numbers.items() if not math.isfinite(value)]:
        raise ModelError(f"{broken[0]} is not a finite number")
    regression, least = stage.over(numbers.keys() & names), floors(numbers)
    risk = max([regression.risk(numbers), *least.values()])
    doubts = {name: floor for name, floor in least.items() if floor >= min(risk, 0.5)} or regression.contributions(
        numbers
    )
    main = max(doubts, key=doubts.__getitem__, default=None)
    doubt = number(main).doubt.format(numbers[main]) if main and doubts[main] > 0 else None
    risk = reach.hold(risk)
    shares = zip(evidence.claims, _shared_out(risk, by_sentence or [0.5] * len(evidence.claims)), strict=True)
    return Assessment(risk, numbers, doubt, tuple(Sentence(start=c.start, end=c.end, risk=own) for c, own in shares))


def measure_with(
    sentences: Regression | None, names: Sequence[str], evidence: Evidence, probes: Probes
) -> tuple[dict[str, float], list[float]]:
    """The answer's numbers and, where `unsupported` is among them, the risks of the sentences that it comes from."""
    numbers = measure([name for name in names if name != "unsupported"], evidence, probes)
    if not sentences or "unsupported" not in names:
        return numbers, []
    columns = measure_sentences(sentences.signals, evidence, probes)
    regression = sentences.over(columns)
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    risks = [max(regression.risk(row), *floors(row).values()) for row in rows]
    return numbers | {"unsupported": unsupported(risks)}, risks


def unsupported(risks: Sequence[float]) -> float:
    """Like the log-odds of the worst sentence. One doubtful sentence outweighs many that are nearly sure."""
    return math.log(math.hypot(*map(_hazard, risks)))


def _shared_out(risk: float, risks: list[float]) -> list[float]:
    """The sentences' risks, scaled so that the chance of at least one being wrong is the answer's risk."""
    hazards = list(map(_hazard, risks))
    scale = _hazard(risk) / sum(hazards)
    return [risk] if len(risks) == 1 else [-math.expm1(-scale * hazard) for hazard in hazards]


def _hazard(risk: float) -> float:
    return -math.log1p(-min(max(risk, _TINY), 1 - _TINY))
