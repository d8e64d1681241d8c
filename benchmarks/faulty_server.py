"""A chat-completions server on loopback that fails a share of sample calls, in five ways. It prints its port."""

import asyncio
import json
import random
import re
from contextlib import suppress
from typing import Any

import typer

FAULTS = ("429", "500", "stall", "broken JSON", "dropped")


def completion(body: dict[str, Any], honours_n: bool, chance: random.Random) -> dict[str, Any]:
    """It knows what is in three boxes of four, and guesses at anything else."""
    boxes = re.findall(r"box (\d+)", body["messages"][-1]["content"])
    is_sure = boxes and (int(boxes[-1]) % 4 or not body.get("temperature"))
    count = body.get("n", 1) if honours_n else 1
    texts = [f"item{boxes[-1]}" if is_sure else f"guess{chance.randrange(10**9)}" for _ in range(count)]
    choices = [{"finish_reason": "stop", "message": {"role": "assistant", "content": text}} for text in texts]
    return {"choices": choices, "usage": {"prompt_tokens": 50, "completion_tokens": 3 * count, "total_tokens": 53}}


async def serve(fault_share: float, honours_n: bool, latency: float) -> None:
    chance = random.Random(0)

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while length := re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n")):
                body = json.loads(await reader.readexactly(int(length[1])))
                fault = chance.choice(FAULTS) if body.get("temperature") and chance.random() < fault_share else ""
                await asyncio.sleep(latency)
                if fault == "stall":
                    await reader.read()  # until the client gives up
                if fault in ("stall", "dropped"):
                    break
                reply = json.dumps({"error": {}} if fault.isdigit() else completion(body, honours_n, chance))
                reply = reply[:20] if fault == "broken JSON" else reply
                head = f"HTTP/1.1 {fault if fault.isdigit() else 200} X\r\nContent-Type: application/json\r\n"
                head += "Retry-After: 1\r\n" if fault == "429" else ""
                writer.write(f"{head}Content-Length: {len(reply)}\r\n\r\n{reply}".encode())
        writer.close()

    server = await asyncio.start_server(converse, "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


def main(fault_share: float = 0.1, honours_n: bool = True, latency: float = 0.05) -> None:
    asyncio.run(serve(fault_share, honours_n, latency))


if __name__ == "__main__":
    typer.run(main)
