"""Seeing a local model as one behind an API."""

from collections.abc import Sequence
from dataclasses import replace

from guardrail.model import Completion, Model, Request, Result


class BehindAnApi(Model):
    """A local model that gives no more than a server would."""

    def __init__(self, model: Model, gives_logprobs: bool) -> None:
        self.name, self.timeout, self._model, self._gives_logprobs = model.name, None, model, gives_logprobs

    def complete(self, requests: Sequence[Request]) -> list[Result]:
        return [
            replace(result, logprobs=None) if isinstance(result, Completion) and not self._gives_logprobs else result
            for result in self._model.complete(requests)
        ]
