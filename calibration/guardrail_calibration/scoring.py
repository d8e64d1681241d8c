"""`score`: a verdict for each row of a file, in order, with only a batch of them in memory."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from guardrail import Profile, UsageError, Verdict
from guardrail.rules import Rules
from guardrail_calibration.readers import Source, iter_rows
from guardrail_calibration.runner import Runner, Watcher
from guardrail_calibration.store import Folder
from guardrail_calibration.workbench import Setup, Workbench


def score(
    data: Source,
    model: Any = None,
    *,
    profile: Profile | Source | None = None,
    observer: Any = None,
    nli: Any = None,
    chain: Any = None,
    input_key: str | None = None,
    columns: Mapping[str, str] | None = None,
    store: Folder = None,
    ray: str | None = None,
    watcher: Watcher | None = None,
) -> Iterator[tuple[str | int, Verdict]]:
    """Each row's id and verdict. A row with no response gets one first. The arguments are those of `calibrate`."""
    read = partial(iter_rows, data, columns, needs_contexts=chain is None)
    asked = [] if chain is None else list(read())  # a chain's answers are all kept, so its questions may be too
    ids = [row.id for row in asked or read()]  # which also finds a bad row before any model is called
    runner = Runner(Setup(model, chain, input_key, None, store, observer, nli), ray, watcher)
    rules = Rules(runner.bench.panel, profile)
    if any(row.response is not None for row in asked):
        raise UsageError(
            "The rows have responses, and the chain would write others. "
            "Leave out --chain to judge these, or add --column response= to ignore them."
        )
    answered = runner.answered(asked)
    runner.note_calls(answered or read(), rules.fullest_plans)
    own = None if rules.is_shipped else rules.profile
    return zip(ids, runner.map("Scoring", Workbench.score, answered or read(), len(ids), own), strict=True)
