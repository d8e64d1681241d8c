"""Where checks are recorded: a JSON Lines log, or OpenTelemetry spans."""

import json
import logging
import os
from abc import ABC, abstractmethod
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from guardrail.errors import UsageError
from guardrail.exchange import Exchange
from guardrail.verdict import Sentence, Verdict


class Check(NamedTuple):
    exchange: Exchange
    verdict: Verdict
    model: str
    started: int
    ended: int
    """Both in nanoseconds since the epoch."""


class Sink(ABC):
    def __init__(self, *, include_text: bool = False) -> None:
        self._include_text = include_text

    def record(self, check: Check) -> None:
        """A sink that is out of order must not cost the user an answer."""
        exchange, fields = check.exchange, {**check.verdict.model_dump(exclude={"response"}), "model": check.model}
        if self._include_text:
            fields |= {"question": exchange.question, "contexts": exchange.contexts, "response": check.verdict.response}
        try:
            self.write(fields, check)
        except Exception as error:
            logging.getLogger("guardrail").error("%s lost the verdict %s: %s", type(self).__name__, exchange.id, error)

    @abstractmethod
    def write(self, fields: dict[str, Any], check: Check) -> None: ...


class JsonlSink(Sink):
    """Appends a line for each check. With text, each is a row that `calibrate` reads once `correct` is filled in."""

    def __init__(self, path: str | PathLike[str], *, include_text: bool = False) -> None:
        super().__init__(include_text=include_text)
        self._path = Path(path).absolute()
        try:
            self._append("")
        except OSError as error:
            raise UsageError(f"Cannot write the log {path}: {error.strerror}.") from None

    def write(self, fields: dict[str, Any], check: Check) -> None:
        exchange = check.exchange
        line = {"time": datetime.fromtimestamp(check.ended / 1e9, UTC).isoformat(), **fields}
        if self._include_text:
            line["correct"], line["group"] = None, exchange.question  # requests are independent, but for repeats
            line["history"] = [message._asdict() for message in exchange.history]
            line["origin"] = {
                "prompt": [message._asdict() for message in exchange.prompt],
                **{
                    name: getattr(exchange, name)
                    for name in ("template", "writer", "settings", "temperature", "documents", "problem", "exemption")
                },
            }
        self._append(json.dumps(line, ensure_ascii=False) + "\n")

    def _append(self, text: str) -> None:
        # One write to a file that is opened afresh: lines stay whole among threads and processes, and logs can rotate.
        with open(self._path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(text.encode(errors="backslashreplace"))


class SpanSink(Sink):
    """Emits a `guardrail.check` span for each check, under the current one. By default, through the global provider."""

    def __init__(self, tracer_provider: Any = None, *, include_text: bool = False) -> None:
        super().__init__(include_text=include_text)
        try:
            from opentelemetry import trace
        except ImportError as error:
            raise ImportError('SpanSink needs OpenTelemetry: pip install "rag-guardrail[otel]"') from error
        self._tracer = trace.get_tracer("guardrail", tracer_provider=tracer_provider)

    def write(self, fields: dict[str, Any], check: Check) -> None:
        nested = {f"{name}.{key}": value for name in ("signals", "usage") for key, value in fields.pop(name).items()}
        sentences = fields.pop("sentences")  # an attribute can be a list of numbers, but not of records
        nested |= {f"sentences.{key}": [one[key] for one in sentences] for key in Sentence.model_fields if sentences}
        attributes = {f"guardrail.{name}": value for name, value in (fields | nested).items() if value is not None}
        self._tracer.start_span("guardrail.check", attributes=attributes, start_time=check.started).end(check.ended)
