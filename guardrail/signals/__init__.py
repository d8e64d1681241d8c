"""Signals turn evidence into named numbers. Each module here defines one, as `SIGNAL`, and is found by itself."""

import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Literal

from guardrail.errors import UsageError
from guardrail.evidence import Evidence, Need
from guardrail.probe import Probe

Probes = Mapping[str, Probe]
Values = Mapping[str, float | Sequence[float]]
"""A sequence has one number for each of the answer's claims."""


@dataclass(frozen=True)
class Number:
    risky_when: Literal["high", "low"]
    doubt: str = ""
    """What a risky value means, for a person. `{}` stands for the value."""
    floor: float = 0.0
    """The least risk at a value of 1 or more, for what fitting sees too rarely to weigh."""
    by_sentence: bool = False
    """Whether each sentence has one. Those need no `doubt`."""
    is_probed: bool = False
    """Whether it takes a probe of its own name from the profile."""


@dataclass(frozen=True, eq=False)
class Signal:
    needs: set[Need]
    numbers: dict[str, Number]
    measure: Callable[[Evidence, Probes], Values]
    """Pure. It leaves out a number that the evidence cannot give."""


def number(name: str) -> Number:
    return _signal(name).numbers[name]


def signal_names() -> list[str]:
    """Those of a whole answer."""
    return sorted(name for name in _registry() if not number(name).by_sentence)


def floors(numbers: Mapping[str, float]) -> dict[str, float]:
    """The least risk that each number allows."""
    return {name: number(name).floor * min(value, 1) for name, value in numbers.items() if name in _registry()}


def needs_of(names: Iterable[str]) -> frozenset[Need]:
    return frozenset(need for name in names for need in _signal(name).needs)


def measure(names: Iterable[str], evidence: Evidence, probes: Probes) -> dict[str, float]:
    """The named numbers, and the others that their signals give at no further cost."""
    return {name: value for name, value in _values(names, evidence, probes) if not isinstance(value, Sequence)}


def measure_sentences(names: Iterable[str], evidence: Evidence, probes: Probes) -> dict[str, Sequence[float]]:
    return {name: value for name, value in _values(names, evidence, probes) if isinstance(value, Sequence)}


def _values(names: Iterable[str], evidence: Evidence, probes: Probes) -> Iterable[tuple[str, float | Sequence[float]]]:
    for signal in dict.fromkeys(map(_signal, names)):
        if signal not in evidence.measured or any(own.is_probed for own in signal.numbers.values()):
            evidence.measured[signal] = signal.measure(evidence, probes)
        yield from evidence.measured[signal].items()


def _signal(name: str) -> Signal:
    if name not in _registry():
        raise UsageError(f"There is no signal named {name!r}. Choose from: {', '.join(signal_names())}.")
    return _registry()[name]


@cache
def _registry() -> dict[str, Signal]:
    signals = [import_module(f"{__name__}.{module.name}").SIGNAL for module in pkgutil.iter_modules(__path__)]
    return {name: signal for signal in signals for name in signal.numbers}
