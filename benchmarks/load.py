"""Many guarded requests at once, against a server that fails a tenth of the sample calls."""

import asyncio
import subprocess
import sys
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import typer
from langchain_core.output_parsers import StrOutputParser
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from guardrail.sinks import Check, Sink
from guardrail_langchain import guard, short_answer_prompt


class Stopwatch(Sink):
    def __init__(self) -> None:
        super().__init__()
        self.seconds: list[float] = []

    def write(self, fields: dict[str, Any], check: Check) -> None:
        self.seconds.append((check.ended - check.started) / 1e9)


def main(
    requests: int = 5000, at_once: int = 200, timeout: float = 30, honours_n: bool = True, threads: bool = False
) -> None:
    command = [
        sys.executable,
        str(Path(__file__).with_name("faulty_server.py")),
        f"--{'' if honours_n else 'no-'}honours-n",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = f"http://127.0.0.1:{server.stdout.readline().strip()}/v1"
            llm = ChatOpenAI(model="faulty", base_url=url, api_key=SecretStr("none"), temperature=0)
            run(llm, requests, at_once, timeout, threads)
        finally:
            server.terminate()


def run(llm: ChatOpenAI, requests: int, at_once: int, timeout: float, threads: bool) -> None:
    chain, checks = short_answer_prompt() | llm | StrOutputParser(), Stopwatch()
    safe = guard(chain, llm=llm, timeout=timeout, include_verdict=True, sinks=[checks])
    boxes, counts, process = iter(range(requests)), Counter[str](), psutil.Process()
    seconds: list[float] = []
    megabytes: list[float] = []

    async def caller(pool: ThreadPoolExecutor) -> None:
        for box in boxes:
            input = {"question": f"What is in box {box}?", "context": f"In box {box} is item{box}."}
            run_id, started = uuid.uuid4(), time.monotonic()
            if threads:
                result = await asyncio.wrap_future(pool.submit(safe.invoke, input, {"run_id": run_id}))
            else:
                result = await safe.ainvoke(input, {"run_id": run_id})
            verdict, is_out = result["verdict"], result["output"] == f"item{box}"
            seconds.append(time.monotonic() - started)
            megabytes.append(process.memory_info().rss / 2**20)
            counts["with their own verdict"] += (verdict.id, verdict.response) == (str(run_id), f"item{box}")
            counts["scored"] += verdict.risk is not None
            counts["passed"] += is_out
            counts["passed unchecked"] += is_out and verdict.risk is None
            counts["passed against their samples"] += is_out and box % 4 == 0

    async def callers() -> None:
        with ThreadPoolExecutor(at_once) as pool:
            await asyncio.gather(*(caller(pool) for _ in range(at_once)))

    started = time.monotonic()
    asyncio.run(callers())
    print(
        f"{requests} requests in {time.monotonic() - started:.0f} s: "
        + ", ".join(f"{n} {what}" for what, n in counts.items())
    )
    for name, times in {"check": checks.seconds, "whole request": seconds}.items():
        late = sum(taken > timeout for taken in times)
        print(f"{name}: median {np.median(times):.1f} s, longest {max(times):.1f} s, {late} over {timeout:g} s")
    print("MB after each fifth: " + ", ".join(f"{part[-1]:.0f}" for part in np.array_split(megabytes, 5)))


if __name__ == "__main__":
    typer.run(main)
