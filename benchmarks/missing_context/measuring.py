"""Sampling a row under each condition, and the paper's quantities for each."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from statistics import fmean

from benchmarks.counting import papers_stats
from benchmarks.missing_context.conditions import NO_CONTEXT, REDRAWN, Condition
from guardrail.collector import sampling
from guardrail.errors import ModelError
from guardrail.evidence import Asking, Plan
from guardrail.exchange import Prompt
from guardrail.model import Request
from guardrail.text.silence import is_silent
from guardrail_calibration.rows import Row
from guardrail_calibration.workbench import Workbench

Samples = dict[Condition, list[str]]


def draw(prompts: dict[Condition, Prompt], plan: Plan, *, one_at_a_time: bool) -> Asking[Samples | ModelError]:
    """`one_at_a_time` has a server make each sample in a call of its own, as in the paper."""
    requests = {condition: sampling(prompt, plan) for condition, prompt in prompts.items()}
    if REDRAWN in requests:
        requests[REDRAWN] = [replace(request, seed=request.seed + plan.samples) for request in requests[REDRAWN]]
    every = [request for own in requests.values() for request in own]
    texts: dict[Request, str] = {}
    for asked in [[request] for request in every] if one_at_a_time else [every]:
        for request, result in zip(asked, (yield asked), strict=True):
            if isinstance(result, ModelError):
                return result
            texts[request] = result.text
    return {condition: [texts[request] for request in own] for condition, own in requests.items()}


def quantities(row: Row, samples: Samples, bench: Workbench) -> Iterator[dict[str, object]]:
    distinct = sorted({text for texts in samples.values() for text in texts})
    is_right = dict(zip(distinct, bench.label([(row, text) for text in distinct]), strict=True))
    for condition, texts in samples.items():
        yield {
            "id": row.id,
            **condition._asdict(),
            "accuracy": fmean(is_right[text] for text in texts),
            "declined": fmean(map(is_silent, texts)),
            **asdict(papers_stats(texts, samples[NO_CONTEXT])),
        }
