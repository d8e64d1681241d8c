"""The rows that the papers' and the peers' benchmarks run: a fixed random sample."""

import random
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path

from guardrail.errors import UsageError
from guardrail.evidence import T
from guardrail_calibration import read_rows
from guardrail_calibration.rows import Part, Row, group_of, in_part, shuffled_groups


def one_of_each_group(source: str) -> list[Row]:
    """Questions that have an answer, outside the final part."""
    return [group[0] for group in _groups([row for row in questions(source) if row.references], "development")]


def a_few_of_each_group(source: str, limit: int, part: Part = "development") -> list[Row]:
    """Three of each, or as many more as it takes to reach `limit`. They share the reading of their context."""
    groups = _groups(questions(source), part)
    limit = min(limit, sum(map(len, groups)))
    each = next(each for each in count(3) if sum(len(group[:each]) for group in groups) >= limit)
    return [row for group in groups for row in group[:each]][:limit]


def labelled(pool: Sequence[T], labels: int) -> list[T]:
    """Those of the pool whose labels a method is given."""
    return random.Random(0).sample(pool, len(pool))[:labels]


def with_whole_stories(data: dict[str, list[Row]], folder: Path) -> dict[str, list[Row]]:
    """NarrativeQA's rows get their contexts from `folder`, which has a file `<document_id>.content` for each story."""
    files = {group_of([path.stem]): path for path in folder.glob("*.content")}
    told = {name: rows for name, rows in data.items() if any(row.group in files for row in rows)}
    if not told or any(row.group not in files for rows in told.values() for row in rows):
        raise UsageError(f"{folder} lacks some of the stories: it needs a <document_id>.content for each.")
    story = cache(lambda group: files[group].read_text("utf-8", "replace"))
    return data | {name: [replace(row, contexts=(story(row.group),)) for row in rows] for name, rows in told.items()}


def questions(source: str) -> list[Row]:
    """The rows, less any answers that the file gives."""
    rows = read_rows(source)
    if unlabelled := [row for row in rows if row.references is None]:
        raise UsageError(f"{source}, {unlabelled[0].place}: the model's answers need `references` to be labelled.")
    return [replace(row, response=None, correct=None) for row in rows]


def _groups(rows: list[Row], part: Part) -> list[list[Row]]:
    if not (groups := shuffled_groups(in_part(rows, part))):
        raise UsageError(f"The data has no usable rows in its {part} part.")
    return groups
