"""A profile: the fitted scorer, its thresholds, and what they were fitted with. One JSON file."""

import uuid
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from guardrail.errors import UsageError
from guardrail.exchange import Form
from guardrail.probe import Probe
from guardrail.schema import Schema, describe
from guardrail.stage import Probability, Stage

FORMAT_VERSION = 1

Quirk = Literal["own temperature", "no log-probabilities"]


class Provenance(Schema):
    model: str | None
    observer: str | None = None
    nli: str | None = None
    model_settings: dict[str, str] = {}
    writer: str | None = None
    """The model that a chain named as it wrote the answers."""
    template: str
    temperature: float = Field(gt=0)
    """Of the samples."""
    answer_temperature: float | None = 0.0
    """Of the answers; None where that was the provider's choice."""
    answer_settings: str | None = None
    """Those of the chain's answering call."""
    quirks: list[Quirk] = []
    """How the provider's samples differed from what was asked for."""
    given_answers: bool = False
    """Whether answers came with the data, and so say nothing of those that the model would write."""
    labeller: str
    degraded: Probability = 0.0
    """The share of rows that were given a bad context on purpose."""
    data: str
    """A digest of the rows."""
    fit_groups: list[str] = []
    """Digests of the groups that the scorer was fitted on. They can never certify it."""
    questions: list[str] = []
    """Digests of the questions that fitted or certified. They can never test the profile."""


class Guarantee(Schema):
    """With probability `confidence`, at most `max_error` of passed answers are wrong. The counts are its evidence."""

    max_error: Probability
    confidence: Probability
    rows: int = Field(gt=0)
    wrong_unguarded: int
    passed: int
    wrong_passed: int
    threshold: Probability
    """The threshold that was certified."""

    def __str__(self) -> str:
        return (
            f"answers {self.passed / self.rows:.0%} of questions, at most {self.max_error * 100:g}% of them wrong "
            f"({self.confidence * 100:g}% confidence); unguarded, {self.wrong_unguarded / self.rows:.0%} are wrong"
        )


class Profile(Schema):
    format_version: int = FORMAT_VERSION
    fitted_with: Provenance
    guarantee: Guarantee | None = None
    threshold: Probability
    """Answers with at most this risk pass."""
    flag_threshold: Probability | None = None
    """Answers between the two thresholds are flagged and not withheld. They are outside the guarantee."""
    stages: dict[Form, Annotated[list[Stage], Field(min_length=1)]]
    """Those for short answers also serve any form that has none."""
    probes: dict[str, Probe] = {}

    @field_validator("format_version")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise ValueError(f"this release reads version {FORMAT_VERSION}, not {version}; upgrade rag-guardrail")
        return version

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if "short" not in self.stages:
            raise ValueError("it has no stages for short answers")
        if self.flag_threshold is not None and self.flag_threshold < self.threshold:
            raise ValueError("flag_threshold must be at least threshold")
        return self

    @property
    def signals(self) -> list[str]:
        stages = (stage for form in self.stages.values() for stage in form)
        return list(dict.fromkeys(name for stage in stages for name in stage.behind(stage.signals)))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        try:
            return cls.model_validate_json(Path(path).read_text(encoding="utf-8-sig"))
        except ValidationError as error:
            raise UsageError(f"{path} is not a valid profile: {describe(error)}") from None
        except (OSError, UnicodeError) as error:
            raise UsageError(f"Cannot read the profile {path}: {error}") from None

    def save(self, path: str | PathLike[str]) -> None:
        """Write it whole or not at all."""
        draft = Path(path).with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            draft.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
