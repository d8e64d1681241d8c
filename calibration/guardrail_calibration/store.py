"""The evidence store: every completion on disk, so that a run resumes and a refit calls no model."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import astuple, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from guardrail.errors import GuardrailError, ModelError, PromptRejectedError
from guardrail.evidence import T
from guardrail.exchange import Prompt
from guardrail.model import Completion, Model, Request, Result
from guardrail.scope import current_scope
from guardrail.usage import Usage

Folder = str | PathLike[str] | None
Entry = tuple[str, bytes]


def key_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


class Store:
    def __init__(self, folder: Folder = None) -> None:
        self._path = Path(folder or user_cache_path("guardrail")).absolute() / "evidence.sqlite"
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds answers drawn from users' data

    def get(self, keys: Iterable[str]) -> dict[str, Entry]:
        with self._open() as database:
            query = "SELECT key, reply, states FROM completions WHERE key IN (SELECT value FROM json_each(?))"
            return {key: (reply, states) for key, reply, states in database.execute(query, [json.dumps(list(keys))])}

    def put(self, entries: dict[str, Entry]) -> None:
        with self._open() as database:
            rows = [(key, *entry) for key, entry in entries.items()]
            database.executemany("INSERT OR REPLACE INTO completions VALUES (?, ?, ?)", rows)

    def get_or_make(self, jobs: Mapping[str, T], make: Callable[[list[T]], Iterable[Entry]]) -> dict[str, Entry]:
        """Each key's entry. Those that the store lacks are made from their jobs, all at once, and kept."""
        stored = self.get(jobs)
        if missing := [key for key in jobs if key not in stored]:
            self.put(fresh := dict(zip(missing, make([jobs[key] for key in missing]), strict=True)))
            stored |= fresh
        return stored

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=60)) as database, database:
                database.execute(
                    "CREATE TABLE IF NOT EXISTS completions (key TEXT PRIMARY KEY, reply TEXT, states BLOB)"
                )
                yield database
        except sqlite3.Error as error:
            raise GuardrailError(f"Cannot use the evidence store {self._path}: {error}.") from error


class StoredModel(Model):
    """`model`, asked only for what the store in `folder` lacks."""

    def __init__(self, model: Model, folder: Folder = None) -> None:
        self.name, self.layers, self.timeout, self.is_nli = model.name, model.layers, model.timeout, model.is_nli
        self.model, self._store = model, Store(folder)
        self._digest = lru_cache(64)(self._prompt_digest)

    @property
    def settings(self) -> dict[str, str]:
        return self.model.settings

    @property
    def identity(self) -> str:
        return self.model.identity

    def lacks(self, requests: Sequence[Request]) -> list[Request]:
        keyed = {self._key(request): request for request in requests}
        stored = self._store.get(keyed)
        return [request for key, request in keyed.items() if key not in stored]

    def complete(self, requests: Sequence[Request]) -> list[Result]:
        """Raises where a guard would fail closed: an outage or a full disk must not end up in a profile."""
        keys = [self._key(request) for request in requests]
        results: dict[str, Result] = {key: self._decode(*entry) for key, entry in self._store.get(keys).items()}
        missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in results}
        results |= zip(missing, self._fetch(list(missing.values())) if missing else [], strict=True)
        for key, request in missing.items():
            if not isinstance(results[key], Completion | PromptRejectedError):
                raise GuardrailError(
                    f"{self.name} failed on the prompt that ends {request.prompt[-1].content[-80:]!r}: {results[key]}. "
                    "The work so far is saved; run again to resume."
                )
        return [results[key] for key in keys]

    def _fetch(self, requests: list[Request]) -> list[Result]:
        saved: set[Request] = set()

        def save(finished: Iterable[tuple[Request, Result]]) -> None:
            fresh = {request: got for request, got in finished if isinstance(got, Completion) and request not in saved}
            self._store.put({self._key(request): self._encode(got) for request, got in fresh.items()})
            saved.update(fresh)

        # An answer's states are kept for every layer, since a later fit may choose any.
        whole = [request if request.temperature else replace(request, layers=self.layers) for request in requests]
        try:
            with replace(current_scope(), on_results=save).active():
                results = self.model.complete(whole)
        except GuardrailError:
            raise
        except Exception as error:
            return [ModelError(f"{type(error).__name__}: {error}")] * len(requests)
        save(zip(whole, results, strict=True))
        return results

    def _key(self, request: Request) -> str:
        rest = json.dumps([request.text, float(request.temperature), request.seed, request.max_tokens])
        digest = self._digest(request.prompt).copy()
        digest.update(f", {rest[1:]}".encode())
        return digest.hexdigest()

    def _prompt_digest(self, prompt: Prompt) -> "hashlib._Hash":
        """The key is the digest of one JSON list, whose long opening a prompt's samples share."""
        return hashlib.sha256(json.dumps([self.identity, prompt])[:-1].encode())

    def _encode(self, completion: Completion) -> Entry:
        fields = [completion.text, completion.logprobs, astuple(completion.usage), completion.own_temperature]
        arrays = [own[layer] for own in (completion.states, completion.token_states) for layer in sorted(own)]
        return json.dumps([*fields, *completion.token_ends]), b"".join(one.astype("<f4").tobytes() for one in arrays)

    def _decode(self, reply: str, states: bytes) -> Completion:
        text, logprobs, usage, own_temperature, *ends = json.loads(reply)
        completion = Completion(text, logprobs, {}, Usage(*usage), own_temperature, ends)
        if not states:
            return completion
        vectors = np.frombuffer(states, dtype="<f4").reshape(len(self.layers) + len(self.token_layers) * len(ends), -1)
        by_token = np.split(vectors[len(self.layers) :], len(self.token_layers))
        return replace(
            completion,
            states=dict(zip(self.layers, vectors, strict=False)),
            token_states=dict(zip(self.token_layers, by_token, strict=True)),
        )
