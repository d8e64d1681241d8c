"""Remembering closed-book samples. They depend on the question and its history alone, and questions come again."""

from dataclasses import replace
from functools import lru_cache

from guardrail.model import Completion, Request, Result
from guardrail.prompts import fingerprint
from guardrail.usage import Usage

_QUESTIONS = 1024


class Baselines:
    """Of one guard's latest questions, which it holds only as digests."""

    def __init__(self) -> None:
        self._by_seed = lru_cache(_QUESTIONS)(self._none_yet)

    def recall(self, requests: list[Request]) -> dict[Request, Result]:
        known = self._of(requests)
        return {request: known[request.seed] for request in requests if request.seed in known}

    def remember(self, requests: list[Request], results: dict[Request, Result]) -> None:
        drawn = {request.seed: results[request] for request in requests}
        self._of(requests).update(
            {seed: replace(result, usage=Usage()) for seed, result in drawn.items() if isinstance(result, Completion)}
        )

    def _of(self, requests: list[Request]) -> dict[int, Completion]:
        return self._by_seed(fingerprint(requests[0].prompt)) if requests else {}

    @staticmethod
    def _none_yet(digest: str) -> dict[int, Completion]:
        return {}
