"""A local model of natural language inference: does one text follow from another, or contradict it?"""

import threading
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from guardrail.errors import UsageError
from guardrail.model import Completion, Request, Result
from guardrail.scope import current_scope
from guardrail.shipped import DEFAULT_NLI
from guardrail.usage import Usage
from guardrail_transformers.checkpoint import Checkpoint

_BATCH = 16
_WINDOW = 512


class LocalNLI(Checkpoint):
    """A cross-encoder from the Hugging Face hub or a folder. The arguments are those of `LocalModel`."""

    is_nli = True

    def __init__(
        self, name: str | PathLike[str] = DEFAULT_NLI, *, device: str | None = None, dtype: str | None = None
    ) -> None:
        super().__init__(name, device, dtype)
        labels = {label.lower(): index for index, label in self._config.id2label.items()}
        if not {"entailment", "contradiction"} <= labels.keys():
            raise UsageError(f"{name} is not an NLI model: its labels do not include entailment and contradiction.")
        self._columns, self._lock = [labels["entailment"], labels["contradiction"]], threading.Lock()

    @cached_property
    def network(self) -> Any:
        return AutoModelForSequenceClassification.from_pretrained(self._source, dtype=self.dtype).to(self.device)

    def complete(self, requests: Sequence[Request]) -> list[Result]:
        """In batches of like length, since padding costs as much as text."""
        pairs = [(request.prompt[0].content, request.text or "") for request in requests]
        order = sorted(set(pairs), key=lambda pair: (len("".join(pair)), pair))
        results: dict[tuple[str, str], Result] = {}
        with self._lock, torch.inference_mode():
            for batch in (order[start : start + _BATCH] for start in range(0, len(order), _BATCH)):
                current_scope().raise_if_late()
                results |= dict(zip(batch, self._judge(batch), strict=True))
        return [results[pair] for pair in pairs]

    def _judge(self, pairs: list[tuple[str, str]]) -> list[Result]:
        options = {"padding": True, "truncation": True, "max_length": _WINDOW, "split_special_tokens": True}
        inputs = self.tokenizer(pairs, return_tensors="pt", **options).to(self.device)
        logprobs = self.network(**inputs).logits.float().log_softmax(-1)[:, self._columns].tolist()
        lengths = inputs["attention_mask"].sum(1).tolist()
        return [
            Completion("", own, usage=Usage(input_tokens=length)) for own, length in zip(logprobs, lengths, strict=True)
        ]
