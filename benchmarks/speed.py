"""Time an answer and its check against transformers' plain `generate`, interleaved, on the same prompts."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import typer
from transformers import AutoModelForCausalLM

from benchmarks.peers.workers.host import generate
from guardrail import Guard
from guardrail.model import Request
from guardrail.shipped import DEFAULT_MODEL
from guardrail_calibration import read_rows
from guardrail_calibration.rows import Row, final_sample
from guardrail_langchain import ChatLocal, guard, short_answer_prompt
from guardrail_transformers import LocalModel

CHECKS = {"feature gaps": ["feature_gaps"], "10 samples": ["entropy"], "the default signals": None}


def contenders(name: str) -> dict[str, Callable[[Row], object]]:
    model = LocalModel(name)
    plain: Any = AutoModelForCausalLM.from_pretrained(name, dtype=model.dtype)
    plain.to(model.device)
    llm = ChatLocal(model, max_tokens=Request.max_tokens)
    chain = short_answer_prompt() | llm

    def unguarded(row: Row) -> object:
        messages = [message._asdict() for message in row.exchange.prompt]
        return generate(plain, model.tokenizer, messages, limit=Request.max_tokens)

    def through_check(checker: Guard) -> Callable[[Row], object]:
        return lambda row: checker.check(row.question, row.contexts)

    def through_chain(runnable: Any) -> Callable[[Row], object]:
        return lambda row: runnable.invoke({"question": row.question, "context": "\n\n".join(row.contexts)})

    ways = {"plain `generate`": unguarded, "`ChatLocal`, unguarded": through_chain(chain)}
    for label, signals in CHECKS.items():
        ways[f"`Guard.check`, {label}"] = through_check(Guard(model, signals=signals))
        if signals:
            ways[f"`guard()`, {label}"] = through_chain(guard(chain, llm=llm, signals=signals))
    return ways


def main(data: Path, model: str = DEFAULT_MODEL, rows: int = 12, paragraphs: int = 1) -> None:
    """`paragraphs` lengthens each context with those of other rows."""
    pool = final_sample(read_rows(data))
    ways = list(contenders(model).items())
    for _, run in ways[:2]:
        run(pool[-1])  # loads the weights and warms both engines up
    seconds: dict[str, float] = defaultdict(float)
    for index, row in enumerate(pool[:rows]):
        contexts = tuple(other.contexts[0] for other in reversed(pool[index : index + paragraphs]))
        turn = index % len(ways)
        for label, run in ways[turn:] + ways[:turn]:
            start = time.perf_counter()
            run(replace(row, contexts=contexts))
            seconds[label] += time.perf_counter() - start
    print("| Answer and check | Seconds a row | Times plain |\n|---|---|---|")
    for label, total in seconds.items():
        print(f"| {label} | {total / rows:.2f} | {total / seconds[ways[0][0]]:.2f} |")


if __name__ == "__main__":
    typer.run(main)
