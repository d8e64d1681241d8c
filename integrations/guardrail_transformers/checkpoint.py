"""What the local models share: where their weights are, and how they are named and held."""

import hashlib
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoTokenizer
from transformers.utils.hub import cached_file

from guardrail.errors import UsageError
from guardrail.model import Model


class Checkpoint(Model):
    timeout = None  # a long prompt on a CPU is slow, but it cannot stall

    def __init__(self, name: str | PathLike[str], device: str | None, dtype: str | None) -> None:
        is_folder = Path(name).is_dir()
        self._source = str(Path(name).resolve() if is_folder else name)
        self.name = _folder_name(Path(self._source)) if is_folder else self._source
        try:
            self._config: Any = AutoConfig.from_pretrained(self._source).get_text_config(
                decoder=not self.is_nli or None
            )
        except (OSError, ValueError) as error:
            raise UsageError(f"Cannot load {self._source!r} as a model on the hub or in a folder: {error}") from error
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        usual = _cpu_dtype() if self.device.type == "cpu" else self._config.dtype or torch.float32
        self.dtype: torch.dtype = getattr(torch, dtype, None) if dtype else usual  # type: ignore[assignment]
        if not isinstance(self.dtype, torch.dtype):
            raise UsageError(f"dtype must be 'float32', 'bfloat16' or 'float16', not {dtype!r}.")

    @property
    def settings(self) -> dict[str, str]:
        return {"dtype": str(self.dtype).removeprefix("torch.")}

    @cached_property
    def identity(self) -> str:
        folder = Path(str(cached_file(self._source, "config.json"))).parent  # on the hub, named after the commit
        files = sorted(folder.iterdir()) if Path(self._source).is_dir() else []
        versions = [f"{file.name}:{file.stat().st_mtime_ns}" for file in files if file.is_file()]
        return " ".join([self.name, folder.name, str(self.dtype), *versions])

    @cached_property
    def tokenizer(self) -> Any:
        return AutoTokenizer.from_pretrained(self._source)


def _cpu_dtype() -> torch.dtype:
    """bfloat16 is several times as fast where the CPU has instructions for it, and far slower where it has none."""
    has = torch.cpu.get_capabilities()
    return torch.bfloat16 if has.get("avx512_bf16") or has.get("amx_bf16") else torch.float32


def _folder_name(folder: Path) -> str:
    """A name that follows a checkpoint when it moves, and changes with its weights, of which it reads a sample."""
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*.safetensors"), *folder.glob("*.bin")]):
        with path.open("rb") as file:
            for step in range(256):
                file.seek(path.stat().st_size * step // 256)
                digest.update(file.read(256))
    return f"model-{digest.hexdigest()[:12]}"
