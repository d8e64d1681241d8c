"""Labelled answers with their evidence, by where they come from. Each is gathered when it is first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, get_args

from benchmarks.access import BehindAnApi
from benchmarks.detection import rows as data_rows
from benchmarks.detection.rows import Marks
from benchmarks.detection.sentences import in_sentences
from guardrail.errors import UsageError
from guardrail.evidence import Need, Plan
from guardrail.exchange import Form
from guardrail.panel import Panel
from guardrail_calibration.degrading import degrade
from guardrail_calibration.feature_gaps import candidate_layers
from guardrail_calibration.observations import Observation
from guardrail_calibration.rows import Part, Row
from guardrail_calibration.runner import batches
from guardrail_calibration.scorers import SAMPLES, TEMPERATURE
from guardrail_calibration.workbench import NO_MODEL, Setup, Workbench
from guardrail_cli.terminal import progress
from guardrail_transformers import LocalModel

Size = Literal["small", "large"]
Seen = list[Observation]

_CELLS: dict[Size, tuple[str, ...]] = {
    "small": ("squad1", "squad2", "narrativeqa", "qasper", "hotpotqa"),
    "large": ("squad1", "narrativeqa"),
}
_DEGRADED = 0.3  # so many degraded copies for each row
_FINAL_SQUAD, _FINAL_SENTENCES = 300, 160


def family(name: str) -> str:
    """The two SQuADs share their paragraphs, so neither is new to what was fitted on the other."""
    return name.rstrip("12")


@dataclass(eq=False)
class Corpus:
    data: dict[str, str]
    models: dict[Size, str]
    nli: str
    limit: int
    final_limit: int
    store: Path | None

    @property
    def cells(self) -> list[tuple[Size, str]]:
        return [(size, name) for size, names in _CELLS.items() for name in names if name in self.data]

    @cached_property
    def benches(self) -> dict[Size, Workbench]:
        return {size: Workbench(Setup(model, store=self.store)) for size, model in self.models.items()}

    @cached_property
    def observer(self) -> Workbench:
        return Workbench(Setup(NO_MODEL, store=self.store, observer=self.local("small"), nli=self.nli))

    def local(self, size: Size) -> LocalModel:
        if not isinstance(model := self.benches[size].stored["model"].model, LocalModel):
            raise UsageError("Both models must be local: hf:NAME_OR_FOLDER.")
        return model

    def behind_an_api(self, gives_logprobs: bool, observed: bool = False) -> Panel:
        large = BehindAnApi(self.benches["large"].stored["model"], gives_logprobs)
        return Panel(large, self.observer.panel.observer if observed else None)

    def rows(self, name: str, part: Part) -> list[Row]:
        limit = self.final_limit if part == "final" else self.limit
        return data_rows.cell_rows(self.data[name], part, limit, one_a_group=name == "squad1")

    @cached_property
    def final_squad(self) -> list[Row]:
        """More than a cell has, since the shipped profiles are measured on them."""
        return data_rows.cell_rows(self.data["squad1"], "final", min(self.limit, _FINAL_SQUAD), one_a_group=True)

    @cache
    def own(self, size: Size, name: str, part: Part = "development") -> Seen:
        """The model's greedy answers, with its samples and its reading of them. Feature gaps are fitted on SQuAD."""
        return self.answered(size, self.rows(name, part), contrasts=part == "development" and family(name) == "squad")

    @cache
    def degraded(self, size: Size) -> Seen:
        rows = self.rows("squad1", "development")
        return self.answered(size, degrade(rows[:: round(1 / _DEGRADED)], 1.0))

    def answered(self, size: Size, rows: Sequence[Row], contrasts: bool = False) -> Seen:
        layers = candidate_layers(self.benches[size].panel.layers)
        return _observe(self.benches[size], rows, _plan("samples", "reading", layers=layers, contrasts=contrasts))

    @cache
    def sentence_rows(self, part: Part) -> list[Row]:
        """The large model's answers to SQuAD in full sentences."""
        rows = self.final_squad[:_FINAL_SENTENCES] if part == "final" else self.rows("squad1", part)
        return in_sentences(rows, self.benches["large"].panel)

    @cache
    def sentences(self) -> Seen:
        return _observe(self.benches["large"], self.sentence_rows("development"), _plan("samples"))

    @cache
    def observed_sentences(self) -> Seen:
        return self.observed(self.sentence_rows("development"))

    @cache
    def observed_phrases(self) -> Seen:
        return self.observed(data_rows.written_phrases(self._written))

    @cache
    def of_others(self, name: str, part: Part = "development", variants: bool = False) -> Seen:
        """The large model's answers as the observer reads them. `variants` adds a reference and another sample."""
        rows, given = {str(row.id): row for row in self.rows(name, part)}, []
        for seen in self.own("large", name, part):
            row, evidence = rows[str(seen.evidence.exchange.id)], seen.evidence
            differing = (sample.text for sample in evidence.samples if sample.text not in ("", evidence.answer))
            others = [*(row.references or ())[:1], next(differing, evidence.reply)] if variants else []
            given += [replace(row, response=answer) for answer in dict.fromkeys([evidence.reply, *others])]
        return self.observed(given)

    @cache
    def paragraph_rows(self, name: str, part: Part = "development") -> tuple[list[Row], Marks]:
        if name == "written":
            return data_rows.written_paragraphs(self._written)
        return data_rows.ragtruth(self.data[name], part, self.limit * 2 // 5)

    @cache
    def paragraphs(self, name: str, part: Part = "development") -> Seen:
        """With the observer's reading, the NLI model's judgements and the small model's samples."""
        rows = self.paragraph_rows(name, part)[0]
        sampled = {seen.evidence.exchange.id: seen for seen in _observe(self.benches["small"], rows, _plan("samples"))}
        read = self.observed(rows, "entailment")
        for seen in read:
            if own := sampled.get(seen.evidence.exchange.id):
                seen.evidence.samples = own.evidence.samples
        return read

    @property
    def _written(self) -> int:
        """So many passages of each domain, which is all of them at the usual limit."""
        return max(self.limit // 13, 1)

    def observed(self, rows: Sequence[Row], *more: Need) -> Seen:
        plan = _plan("reading", *more, layers=self.observer.panel.token_layers)
        return _observe(self.observer, rows, replace(plan, observed=True))


def _plan(*needs: Need, layers: tuple[int, ...] = (), contrasts: bool = False) -> Plan:
    return Plan(frozenset(needs), SAMPLES, TEMPERATURE, layers, contrasts=contrasts)


def _observe(bench: Workbench, rows: Sequence[Row], plan: Plan) -> Seen:
    seen = (one for batch in batches(rows) for one in bench.observe(batch, dict.fromkeys(get_args(Form), plan)))
    return [one for one in progress(seen, bench.panel.name.rpartition("/")[2], len(rows)) if one]
