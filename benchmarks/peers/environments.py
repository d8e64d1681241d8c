"""Installing each peer in an environment of its own, and talking to a worker in it."""

import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from uv import find_uv_bin

from benchmarks.peers.workers.host import REPLY

_ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Peer:
    name: str
    requirements: tuple[str, ...]
    worker: str
    setups: tuple[str, ...]


POLYGRAPH = Peer("LM-Polygraph", ("lm-polygraph==0.7.0",), "with_polygraph", ("no samples", "10 samples"))
UQLM = Peer("UQLM", ("uqlm==0.6.7", "pyarrow<21"), "with_uqlm", ("5 samples",))
TRUTHTORCH = Peer("TruthTorchLM", ("TruthTorchLM==0.1.19",), "with_truthtorch", ("no samples", "5 samples"))
PEERS = (UQLM, POLYGRAPH, TRUTHTORCH)


class Worker:
    """Is installed and started at its first call, and ends with `stack`."""

    def __init__(self, peer: Peer, environments: Path, arguments: Sequence[str], stack: ExitStack) -> None:
        self.peer, self._folder, self._arguments, self._stack = peer, environments / peer.name, arguments, stack

    def call(self, name: str, **arguments: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([name, arguments]), file=self._process.stdin, flush=True)
        for line in self._process.stdout:
            if line.startswith(REPLY):
                return json.loads(line.removeprefix(REPLY))
        raise RuntimeError(f"{self.peer.name} stopped. Its own error is above.")

    @cached_property
    def python(self) -> Path:
        same_torch = f"torch=={version('torch').partition('+')[0]}"  # or the timings would compare its releases
        uv, folder = [find_uv_bin(), "--quiet"], self._folder.absolute()
        subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--python", folder, same_torch, *self.peer.requirements], check=True)
        return folder / "bin/python"

    @cached_property
    def _process(self) -> subprocess.Popen[str]:
        command = [str(self.python), "-m", f"benchmarks.peers.workers.{self.peer.worker}", *self._arguments]
        process = subprocess.Popen(command, cwd=_ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        return self._stack.enter_context(process)
