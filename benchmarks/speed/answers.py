"""One answer and its check, through each interface, against transformers' plain `generate`."""

import json
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from langchain.agents import create_agent
from langchain_core.prompts import ChatPromptTemplate
from transformers import AutoModelForCausalLM

from benchmarks.peers.workers.host import generate
from guardrail import Guard
from guardrail.collector import form_of
from guardrail.helpers import observer_request
from guardrail.model import Request
from guardrail_calibration import score
from guardrail_calibration.rows import Row
from guardrail_langchain import ChatLocal, GuardrailMiddleware, guard, short_answer_prompt
from guardrail_langchain.messages import to_prompt
from guardrail_transformers import LocalModel
from guardrail_transformers.chat_format import encode_prompt, encode_reply

Contenders = dict[str, Callable[[Row], object]]
"""The first is the plain way, which the others are compared with."""

_PARAGRAPH = (
    "Context: {context}\n\nQuestion: {question}\n\nExplain in detail, in a paragraph of at least five sentences."
)
_PROMPTS = {"short": short_answer_prompt(), "paragraph": ChatPromptTemplate.from_template(_PARAGRAPH)}


@cache
def plain_network(name: str, dtype: torch.dtype, device: torch.device) -> Any:
    network: Any = AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
    return network.to(device)


def as_input(row: Row) -> dict[str, str]:
    return {"question": row.question, "context": "\n\n".join(row.contexts)}


def write_rows(folder: str, rows: Sequence[Row]) -> Path:
    lines = ({"question": row.question, "contexts": row.contexts, "references": row.references} for row in rows)
    (path := Path(folder, "rows.jsonl")).write_text("\n".join(map(json.dumps, lines)), "utf-8")
    return path


class Answering:
    def __init__(self, model: LocalModel, form: str, tokens: int = Request.max_tokens) -> None:
        self._model, self._form, self._prompt, self._tokens = model, form, _PROMPTS[form], tokens
        self._llm, self._replies = ChatLocal(model, max_tokens=tokens), dict[object, str]()
        self._plain = plain_network(model.name, model.dtype, model.device)

    def generate(self, row: Row) -> None:
        reply = generate(self._plain, self._model.tokenizer, self._messages(row), limit=self._tokens)
        self._replies[row.question, row.contexts] = reply

    def checks(self) -> Contenders:
        chain, checker = self._prompt | self._llm, Guard(self._model)
        has_gaps = "feature_gaps" in checker.rules.profile.probes

        def through_guard(**options: Any) -> Callable[[Row], object]:
            safe = guard(chain, llm=self._llm, **options)
            return lambda row: safe.invoke(as_input(row))

        # These two write short answers only.
        direct: Contenders = {
            "Default, `Guard.check`": lambda row: checker.check(row.question, row.contexts),
            "Default, `score`": self._score,
        }
        return {
            "Plain `generate`": self.generate,
            "Default, `guard()`": through_guard(),
            "Default, the middleware": self._through_middleware(),
            **(direct if self._form == "short" else {}),
            "Entropy from 10 samples, `guard()`": through_guard(signals=["entropy"], samples=10),
            **({"Feature gaps, `guard()`": through_guard(signals=["feature_gaps"])} if has_gaps else {}),
        }

    def observations(self) -> Contenders:
        """Of the answers that `generate` wrote."""
        checker, tokenizer = Guard(observer=self._model), self._model.tokenizer

        @torch.inference_mode()
        def forward(row: Row) -> object:
            reply = self._replies[row.question, row.contexts]
            shown = observer_request(row.exchange, row.contexts, reply, form_of(row.exchange, reply), ())
            answer = encode_reply(tokenizer, reply)
            tokens = torch.tensor([encode_prompt(tokenizer, shown.prompt) + answer], device=self._model.device)
            return self._plain(tokens, use_cache=False, logits_to_keep=len(answer) + 1)

        def observe(row: Row) -> object:
            return checker.check(row.question, row.contexts, self._replies[row.question, row.contexts])

        return {"Plain forward pass": forward, "Observer, `Guard.check`": observe}

    def _messages(self, row: Row) -> list[dict[str, str]]:
        return [message._asdict() for message in to_prompt(self._prompt.format_messages(**as_input(row)))]

    def _through_middleware(self) -> Callable[[Row], object]:
        given: dict[str, str] = {}
        selectors = {f"{name}_from": lambda *_, name=name: given[name] for name in ("question", "context")}
        agent: Any = create_agent(self._llm, [], middleware=[GuardrailMiddleware(self._llm, **selectors)])

        def ask(row: Row) -> object:
            given.update(as_input(row))
            return agent.invoke({"messages": self._messages(row)})

        return ask

    def _score(self, row: Row) -> object:
        with TemporaryDirectory() as folder:
            return list(score(write_rows(folder, [row]), self._model, store=folder))
