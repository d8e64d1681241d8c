"""What every worker shares: the model, a meter on it, and the loop that answers the benchmark."""

import json
import sys
import time
import zlib
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import wraps
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, Cache

MAX_TOKENS = 32
TEMPERATURE = 0.7
REPLY = "reply: "
"""Tells a worker's own lines from those that its peer prints."""
_SIDE_BY_SIDE = 3  # on rows that are not timed, all the peers work at once

Messages = list[dict[str, str]]
Setup = Callable[[Messages, str], tuple[str, dict[str, float]]]
"""From a prompt and its question, an answer and its scores. A higher score is more uncertain."""


def metered(network: Any, run: Callable[[], tuple[str, dict[str, float]]]) -> dict[str, Any]:
    """The answer and scores of `run`, its seconds, and the tokens that went through `network`."""
    passes: list[int] = []
    with network.get_input_embeddings().register_forward_pre_hook(lambda _, inputs: passes.append(inputs[0].numel())):
        start = time.perf_counter()
        answer, scores = run()
        return {"answer": answer, "scores": scores, "seconds": time.perf_counter() - start, "tokens": sum(passes)}


def generate(network: Any, tokenizer: Any, messages: Any, temperature: float = 0.0, limit: int = MAX_TOKENS) -> str:
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt", return_dict=True)
    sampling = {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
    output = network.generate(**prompt.to(network.device), **sampling, max_new_tokens=limit)
    return str(tokenizer.decode(output[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True))


class Host:
    def __init__(self, **options: Any) -> None:
        self.model_name, dtype, device, self.nli = sys.argv[1:]
        self.network: Any = AutoModelForCausalLM.from_pretrained(self.model_name, dtype=dtype, **options)
        self.network.to(device)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(self.model_name)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self._plain_forward = self.network.forward

    def serve(self, setups: Mapping[str, Setup], **others: Callable[..., Any]) -> None:
        def check(setup: str, messages: Messages, question: str, timed: bool) -> dict[str, Any]:
            self.network.forward = self._plain_forward if timed else reading_once
            torch.set_num_threads(threads if timed else max(threads // _SIDE_BY_SIDE, 1))
            torch.manual_seed(zlib.crc32(question.encode()))
            return metered(self.network, lambda: setups[setup](messages, question))

        reading_once, threads = _reading_once(self._plain_forward), torch.get_num_threads()
        serve(check=check, **others)


def serve(**functions: Callable[..., Any]) -> None:
    for line in sys.stdin:
        name, arguments = json.loads(line)
        print(f"\n{REPLY}{json.dumps(functions[name](**arguments), default=float)}", flush=True)


def _reading_once(forward: Callable[..., Any]) -> Callable[..., Any]:
    """`forward`, but a prompt that was just read is not read again. That changes no score."""
    last: dict[tuple[int, ...], Any] = {}

    @wraps(forward)
    def remembering(*arguments: Any, **options: Any) -> Any:
        cache = next((name for name, value in options.items() if isinstance(value, Cache)), None)  # releases differ
        if cache is None or options[cache].get_seq_length():
            return forward(*arguments, **options)
        copies = options["input_ids"]
        prompt = tuple(copies[0].tolist())
        assert (copies == copies[0]).all()
        wanted = {name for name in ("attentions", "hidden_states") if options.get(f"output_{name}")}
        if prompt not in last or not wanted <= last[prompt].keys():
            one = {name: value[:1] for name, value in options.items() if torch.is_tensor(value) and value.ndim == 2}
            last.clear()
            last[prompt] = forward(**options | one)
        output = last[prompt]
        own = {"logits": output.logits.expand(len(copies), -1, -1), cache: deepcopy(output[cache])}
        own[cache].batch_repeat_interleave(len(copies))
        return type(output)(**{**output, **own})

    return remembering
