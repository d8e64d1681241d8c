"""The helper models that compare two answers by meaning."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification, AutoTokenizer

from guardrail_calibration.store import Store, key_of

Pair = tuple[str, str, str]
"""A question and two answers to it."""

_BATCH = 48


class Comparer:
    """Scores pairs from 0 to 1, and stores the scores.

    An NLI model gives 1 where the first answer entails the second, and else 0. Any other cross-encoder gives its own
    score. A sentence embedder gives the cosine, and is not shown the question, which would swamp a short answer.
    """

    def __init__(self, name: str, store: Store) -> None:
        self._name, self._store, self._config = name, store, AutoConfig.from_pretrained(name)
        self._is_cross_encoder = self._config.architectures[0].endswith("ForSequenceClassification")

    def __call__(self, pairs: Sequence[Pair]) -> dict[Pair, float]:
        compare = self._crossed if self._is_cross_encoder else self._cosines
        jobs = {key_of(self._name, pair): pair for pair in pairs}
        stored = self._store.get_or_make(jobs, lambda missing: ((str(score), b"") for score in compare(missing)))
        return {pair: float(stored[key][0]) for key, pair in jobs.items()}

    def _crossed(self, pairs: list[Pair]) -> list[float]:
        texts = [(f"{question} {first}", f"{question} {second}") for question, first, second in pairs]
        logits = self._run(texts, lambda output, _: output.logits)
        if logits.shape[1] == 1:
            return logits[:, 0].sigmoid().tolist()
        return [float(self._config.id2label[label].lower() == "entailment") for label in logits.argmax(1).tolist()]

    def _cosines(self, pairs: list[Pair]) -> list[float]:
        texts = list(dict.fromkeys(text for _, *answers in pairs for text in answers))
        sums = self._run(texts, lambda output, mask: (output.last_hidden_state * mask[..., None]).sum(1))
        vectors = dict(zip(texts, torch.nn.functional.normalize(sums), strict=True))
        return [float((vectors[first] @ vectors[second]).clamp(0, 1)) for _, first, second in pairs]

    @torch.inference_mode()
    def _run(self, texts: Sequence[Any], read: Callable[[Any, torch.Tensor], torch.Tensor]) -> torch.Tensor:
        """In batches of like length, since padding costs as much as text."""
        tokenizer, network = self._loaded
        order = torch.tensor([len(ids) for ids in tokenizer(texts)["input_ids"]]).argsort()
        outputs = []
        for batch in order.split(_BATCH):
            inputs = tokenizer([texts[at] for at in batch], padding=True, truncation=True, return_tensors="pt")
            outputs.append(read(network(**inputs.to(network.device)), inputs["attention_mask"]))
        return torch.cat(outputs).cpu()[order.argsort()]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        kind = AutoModelForSequenceClassification if self._is_cross_encoder else AutoModel
        network = kind.from_pretrained(self._name, dtype=torch.float32)
        return AutoTokenizer.from_pretrained(self._name), network.to("cuda" if torch.cuda.is_available() else "cpu")
