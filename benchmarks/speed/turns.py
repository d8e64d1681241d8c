"""Timing contenders in turns, so that a change in the machine's speed reaches them all."""

import time
from collections.abc import Callable, Mapping, Sequence

from guardrail.evidence import T


def in_turns(contenders: Mapping[str, Callable[[T], object]], jobs: Sequence[T]) -> dict[str, float]:
    """Each one's mean seconds a job."""
    seconds, order = dict.fromkeys(contenders, 0.0), list(contenders)
    for turn, job in enumerate(jobs):
        for name in order[turn % len(order) :] + order[: turn % len(order)]:
            start = time.perf_counter()
            contenders[name](job)
            seconds[name] += (time.perf_counter() - start) / len(jobs)
    return seconds
