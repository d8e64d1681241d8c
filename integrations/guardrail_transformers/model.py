"""A local model, as the guard's `Model`."""

import threading
from collections.abc import Sequence
from copy import deepcopy
from functools import cached_property
from os import PathLike
from typing import Any, Self

import torch
from jinja2 import TemplateError
from transformers import PreTrainedModel

from guardrail.errors import ModelError, PromptTooLongError, UsageError
from guardrail.exchange import Message, Prompt
from guardrail.model import Completion, Request, Result
from guardrail.scope import current_scope, request_scope
from guardrail.shipped import DEFAULT_MODEL
from guardrail.usage import Usage
from guardrail_transformers.attention import TREE_ATTENTION
from guardrail_transformers.chat_format import encode_prompt, encode_reply, token_ends
from guardrail_transformers.checkpoint import Checkpoint
from guardrail_transformers.decoding import decode_alone, decode_together
from guardrail_transformers.draft import Draft
from guardrail_transformers.loading import borrow_network, load_network
from guardrail_transformers.memory import Memory, Order, memory_of
from guardrail_transformers.tracing import Reading, Trace, trace_together


class LocalModel(Checkpoint):
    """A causal language model from the Hugging Face hub or a folder. Its weights load at first use.

    `device` defaults to CUDA where there is one. `dtype` defaults to the checkpoint's there. On a CPU it
    defaults to bfloat16 where the CPU has instructions for that, and else to float32.
    """

    def __init__(
        self, name: str | PathLike[str] = DEFAULT_MODEL, *, device: str | None = None, dtype: str | None = None
    ) -> None:
        super().__init__(name, device, dtype)
        config = self._config
        self.layers = tuple(range(config.num_hidden_layers + 1))
        self.window: int | None = getattr(config, "max_position_embeddings", getattr(config, "max_seq_len", None))
        self._lock, self._loading = threading.Lock(), threading.Lock()

    @classmethod
    def sharing(cls, network: PreTrainedModel, tokenizer: Any) -> Self:
        """A model over weights that are loaded already. Neither argument is changed."""
        model = cls(
            str(network.name_or_path), device=str(network.device), dtype=str(network.dtype).removeprefix("torch.")
        )
        model.network, model.tokenizer = borrow_network(network), deepcopy(tokenizer)
        return model

    @cached_property
    def network(self) -> PreTrainedModel:
        try:
            return load_network(self._source, self.device, self.dtype)
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot load {self._source!r} as a causal language model: {error}") from error

    def complete(self, requests: Sequence[Request]) -> list[Result]:
        memory, own = self._memory(requests), Order(requests)
        memory.waiting.append(own)
        with self._lock:
            try:
                if own.results is None:
                    self._serve([order for order in tuple(memory.waiting) if order.results is None], memory)
            except ModelError as error:  # this caller is late. The others go on from where it stopped
                return [error for _ in requests]
            finally:
                memory.waiting.remove(own)
        return own.results or []

    def trace(self, replies: Sequence[tuple[Prompt, str, str]]) -> list[Trace]:
        """Read each prompt, a passage of its last message, and a reply to it, and keep more than a check needs."""
        if self.network.config._attn_implementation != TREE_ATTENTION:
            raise UsageError(f"The attention of {self.name} cannot be traced: it does not run on a token tree.")
        readings = [
            Reading(
                encode_prompt(self.tokenizer, (*earlier, Message(role, content))),
                encode_prompt(self.tokenizer, (*earlier, Message(role, content.replace(passage, "", 1)))),
                encode_reply(self.tokenizer, reply),
            )
            for (*earlier, (role, content)), passage, reply in replies
        ]
        with self._lock, torch.inference_mode():
            return trace_together(self._memory().tree, readings, self.layers)

    def _memory(self, requests: Sequence[Request] = ()) -> Memory:
        with self._loading, request_scope():  # loading is not held to this check's deadline
            return memory_of(self.network, requests)

    def _serve(self, orders: list[Order], memory: Memory) -> None:
        started = {order: [self._start(request, memory) for request in order.requests] for order in orders}
        drafts = [draft for own in started.values() for draft in own if isinstance(draft, Draft)]
        with torch.inference_mode():
            if self.network.config._attn_implementation == TREE_ATTENTION:
                layers = {layer for draft in drafts for layer in draft.request.layers}.union(current_scope().layers)
                decode_together(memory.tree, drafts, layers.intersection(self.layers))
            else:
                for draft in drafts:
                    decode_alone(self.network, draft)
        for order, own in started.items():
            order.results = [self._finish(draft, memory) if isinstance(draft, Draft) else draft for draft in own]

    @cached_property
    def _stops(self) -> list[int]:
        configured = self.network.generation_config.eos_token_id
        stops = {self.tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])}
        return sorted(stops - {None})

    def _start(self, request: Request, memory: Memory) -> Draft | ModelError:
        if request.prompt not in memory.prompts:
            try:
                memory.prompts[request.prompt] = encode_prompt(self.tokenizer, request.prompt)
            except TemplateError as error:
                return ModelError(f"the chat template of {self.name} refused the prompt: {error}")
        prompt = memory.prompts[request.prompt]
        if request.text is None:
            given, limit = None, request.max_tokens
        elif given := memory.written.get((request.prompt, request.text)):
            limit = len(given)
        else:
            given = encode_reply(self.tokenizer, request.text)
            limit = len(given) + bool(self._stops)
        room = limit if self.window is None else self.window - len(prompt)
        if room < (1 if given is None else limit):
            return self._too_long(prompt)
        return Draft(request, prompt, self._stops, given, min(limit, room))

    def _finish(self, draft: Draft, memory: Memory) -> Result:
        request, text = draft.request, draft.request.text
        if text is None:
            if not draft.stopped and draft.limit < request.max_tokens:
                return self._too_long(draft.prompt)
            text = self.tokenizer.decode(
                draft.tokens[: -1 if draft.stopped else None], skip_special_tokens=True
            ).strip()
            memory.written.setdefault((request.prompt, text), draft.tokens)
        usage = Usage(input_tokens=draft.computed_tokens, output_tokens=len(draft.tokens) * (request.text is None))
        if request.temperature:
            return Completion(text, draft.logprobs, usage=usage)
        states = {
            layer: torch.stack([position[layer] for position in draft.states]).float().cpu().numpy()
            for layer in request.layers
        }
        return Completion(
            text,
            draft.logprobs,
            {layer: positions.mean(axis=0) for layer, positions in states.items()},
            usage,
            token_ends=token_ends(self.tokenizer, draft.tokens[:-1]),  # the last is chosen, but never read
            token_states={layer: states[layer][1:] for layer in self.token_layers if layer in states},
        )

    def _too_long(self, prompt: list[int]) -> PromptTooLongError:
        return PromptTooLongError(
            f"the prompt ({len(prompt):,} tokens) and its answer do not fit in the window of {self.name} "
            f"({self.window:,} tokens); retrieve fewer or shorter documents"
        )
