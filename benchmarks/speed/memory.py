"""Peak memory, each way in a process of its own."""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks.speed.answers import Answering
from guardrail import Guard
from guardrail_calibration.rows import Row
from guardrail_transformers import LocalModel


def peak_megabytes(name: str, row: Row) -> dict[str, float]:
    # A process that is forked from a small one does not inherit this one's peak.
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        ways = {"Plain `generate`": False, "Answer and 10 samples": True}
        return {label: pool.submit(_peak, name, row, guarded).result() for label, guarded in ways.items()}


def _peak(name: str, row: Row, guarded: bool) -> float:
    if guarded:
        Guard(LocalModel(name), samples=10).check(row.question, row.contexts)
    else:
        Answering(LocalModel(name), "short").generate(row)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
