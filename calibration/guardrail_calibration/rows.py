"""A row of data, and the fixed ways in which rows are divided."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from guardrail.errors import UsageError
from guardrail.exchange import Exchange, Prompt
from guardrail.prompts import BUILT_IN, built_in_exchange

Part = Literal["all", "development", "final"]


@dataclass(frozen=True, kw_only=True)
class Origin:
    """How a chain came to a response: the fields of its exchange that a plain row lacks."""

    prompt: Prompt = ()
    template: str | None = None
    writer: str | None = None
    temperature: float | None = 0.0
    settings: str | None = None
    documents: int = 0
    problem: str | None = None
    exemption: str | None = None


@dataclass(frozen=True, kw_only=True)
class Row:
    question: str
    contexts: tuple[str, ...]
    id: str | int
    group: str
    """Rows of one group are not independent evidence."""
    history: Prompt = ()
    references: tuple[str, ...] | None = None
    """The gold answers. Empty means that the question is unanswerable, and None that they are not known."""
    response: str | None = None
    correct: bool | None = None
    """The label of `response`, and of no other answer."""
    origin: Origin | None = None
    """None stands for the built-in prompt."""
    place: str = field(default="a row", compare=False)
    """Where it is in its file."""

    @cached_property
    def exchange(self) -> Exchange:
        exchange = built_in_exchange(self.question, self.contexts, self.response, self.history, str(self.id))
        return replace(exchange, **vars(self.origin)) if self.origin else exchange


def common_origin(rows: Iterable[Row]) -> Origin:
    """The template and temperature that the answers were written with. A guarantee is for one of each."""
    origins = (row.origin or Origin(template=BUILT_IN) for row in rows)
    ways = {
        Origin(template=origin.template, writer=origin.writer, settings=origin.settings, temperature=origin.temperature)
        for origin in origins
        if origin.template
    }
    if len(ways) > 1:
        raise UsageError(
            f"These answers were written with {len(ways)} different prompts, models or settings. "
            "A profile is for one of each."
        )
    return next(iter(ways), Origin())


def group_of(texts: Iterable[str]) -> str:
    """A digest that is the same for the same passages, or the same name, in any file."""
    passages = sorted(" ".join(unicodedata.normalize("NFC", text).split()) for text in texts)
    return _digest("group", " ".join(passages))[:16]


def question_digest(row: Row) -> str:
    return group_of([row.question.casefold()])


def in_part(rows: Iterable[Row], part: Part) -> list[Row]:
    """A quarter of all groups are final: the project's own profiles fit, tune and choose nothing on them."""
    return [row for row in rows if part in ("all", "final" if _is_final(row.group) else "development")]


def shuffled_groups(rows: Iterable[Row]) -> list[list[Row]]:
    """The groups, and the rows of each, in a random order that more rows do not change."""
    groups = defaultdict(list)
    for row in sorted(rows, key=_place):
        groups[row.group].append(row)
    return [groups[name] for name in sorted(groups, key=lambda name: _digest("order", name))]


def final_sample(rows: Iterable[Row]) -> list[Row]:
    """One random row of each final group: what the project's figures are measured on."""
    return [group[0] for group in shuffled_groups(in_part(rows, "final"))]


def split(rows: Iterable[Row], fit_rows: int) -> tuple[list[Row], list[Row]]:
    """Rows to fit on, from at most half the groups, and one random row of each other group to certify on.

    The two share no passage.
    """
    groups = shuffled_groups(rows)
    fitting: list[Row] = []
    used = 0
    while len(fitting) < fit_rows and used < len(groups) // 2:
        fitting += groups[used][: min(3, fit_rows - len(fitting))]  # a few from each, so that the fit sees many
        used += 1
    seen = {passage for row in fitting for passage in _passages(row)}
    return fitting, [row for row, *_ in groups[used:] if seen.isdisjoint(_passages(row))]


def _passages(row: Row) -> list[str]:
    return [group_of([text]) for text in row.contexts if text.strip()]


def _place(row: Row) -> tuple[str, str]:
    return _digest("row", f"{row.group} {row.question}"), _digest("tie", ascii([row.id, row.contexts, row.response]))


def _is_final(group: str) -> bool:
    return int(_digest("part", group), 16) % 4 == 0


def _digest(purpose: str, text: str) -> str:
    return hashlib.sha256(f"{purpose}:{text}".encode()).hexdigest()
