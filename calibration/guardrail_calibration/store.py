"""The evidence store: every completion on disk, so that a run resumes and a refit calls no model."""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple, replace
from os import PathLike
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from guardrail.errors import GuardrailError, ModelError, PromptRejectedError, UsageError
from guardrail.model import Completion, Model, Request, Result
from guardrail.usage import Usage


class StoredModel(Model):
    """`model`, asked only for what the store in `folder` lacks."""

    def __init__(self, model: Model, folder: str | PathLike[str] | None = None) -> None:
        self.name, self.layers, self.timeout = model.name, model.layers, model.timeout
        self._model = model
        self._path = Path(folder or user_cache_path("guardrail")) / "evidence.sqlite"
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds answers drawn from users' data

    @property
    def settings(self) -> dict[str, str]:
        return self._model.settings

    @property
    def identity(self) -> str:
        return self._model.identity

    def complete(self, requests: Sequence[Request]) -> list[Result]:
        """Raises where a guard would fail closed: an outage or a full disk must not end up in a profile."""
        try:
            results = self._complete(requests)
        except UsageError:
            raise
        except sqlite3.Error as error:
            raise GuardrailError(f"Cannot use the evidence store {self._path}: {error}.") from error
        except Exception as error:
            results = [ModelError.of(error) for _ in requests]
        for request, result in zip(requests, results, strict=True):
            if not isinstance(result, Completion | PromptRejectedError):
                raise GuardrailError(
                    f"{self.name} failed on the prompt that ends {request.prompt[-1].content[-80:]!r}: {result}. "
                    "The work so far is saved; run again to resume."
                )
        return results

    def _complete(self, requests: Sequence[Request]) -> list[Result]:
        keys = [self._key(request) for request in requests]
        with closing(sqlite3.connect(self._path, timeout=60)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS completions (key TEXT PRIMARY KEY, reply TEXT, states BLOB)")
            results: dict[str, Result] = {}
            for key in keys:
                if row := database.execute("SELECT reply, states FROM completions WHERE key = ?", (key,)).fetchone():
                    results[key] = self._decode(*row)
            missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in results}
            if missing:
                # An answer's states are kept for every layer, since a later fit may choose any.
                whole = [replace(r, layers=() if r.temperature else self.layers) for r in missing.values()]
                fresh = dict(zip(missing, self._model.complete(whole), strict=True))
                rows = [(key, *self._encode(got)) for key, got in fresh.items() if isinstance(got, Completion)]
                with database:
                    database.executemany("INSERT OR REPLACE INTO completions VALUES (?, ?, ?)", rows)
                results |= fresh
        return [results[key] for key in keys]

    def _key(self, request: Request) -> str:
        parts = [self.identity, request.prompt, request.text, float(request.temperature), request.seed]
        return hashlib.sha256(json.dumps([*parts, request.max_tokens]).encode()).hexdigest()

    def _encode(self, completion: Completion) -> tuple[str, bytes]:
        reply = json.dumps(
            [completion.text, completion.logprobs, astuple(completion.usage), completion.own_temperature]
        )
        return reply, np.array([state for _, state in sorted(completion.states.items())], dtype="<f4").tobytes()

    def _decode(self, reply: str, states: bytes) -> Completion:
        text, logprobs, usage, own_temperature = json.loads(reply)
        vectors = np.frombuffer(states, dtype="<f4")
        by_layer = dict(zip(self.layers, np.split(vectors, len(self.layers)), strict=True)) if states else {}
        return Completion(text, logprobs, by_layer, Usage(*usage), own_temperature)
