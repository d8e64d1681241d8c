"""Attention over a token tree, plugged into transformers' attention interface."""

from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AttentionInterface

TREE_ATTENTION = "guardrail_tree"
_UNSUPPORTED = ("sliding_window", "softcap", "s_aux", "position_bias")

Attend = Callable[[torch.Tensor, torch.Tensor, torch.Tensor, float | None], torch.Tensor]


class KeyValueCache:
    """Every layer's keys and values, appended in place."""

    def __init__(self) -> None:
        self.length = 0
        self._capacity = 0
        self._buffers: dict[int, torch.Tensor] = {}

    def reserve(self, tokens: int) -> None:
        if self.length + tokens > self._capacity:
            self._capacity = (self.length + tokens) * 5 // 4 + 256

    def begin(self, visible: NDArray[np.bool_], device: torch.device, dtype: torch.dtype) -> Attend:
        """The attention of one forward pass, in which new token `i` sees the slots `visible[i]`."""
        start, self.length = self.length, visible.shape[1]
        used = np.flatnonzero(visible.any(axis=0))
        columns: slice | torch.Tensor = slice(self.length)
        if 2 * len(used) < self.length:  # most of the cache is other rows', so copying ours out is cheaper
            columns, visible = torch.from_numpy(used).to(device), visible[:, used]
        # One whole sequence, or one token, needs no mask, and the kernels without one are faster.
        is_causal = start == 0 and bool(visible[-1].all())
        unmasked = is_causal or visible.all()
        mask = None if unmasked else torch.where(torch.from_numpy(visible).to(device), 0.0, -torch.inf).to(dtype)
        buffers = count()

        def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None) -> torch.Tensor:
            keys, values = (self._append(next(buffers), start, new)[:, :, columns] for new in (key, value))
            return torch.nn.functional.scaled_dot_product_attention(
                query, keys, values, mask, is_causal=is_causal, scale=scale, enable_gqa=query.shape[1] != key.shape[1]
            )

        return attend

    def _append(self, index: int, start: int, new: torch.Tensor) -> torch.Tensor:
        old = self._buffers.get(index)
        if old is None or old.shape[2] < self._capacity:
            self._buffers[index] = new.new_empty(1, new.shape[1], self._capacity, new.shape[3])
            if old is not None:
                self._buffers[index][:, :, :start] = old[:, :, :start]
        self._buffers[index][:, :, start : self.length] = new
        return self._buffers[index]


def _tree_attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    tree_pass: Attend | None = None,
    scaling: float | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if tree_pass is None or any(options.get(name) is not None for name in _UNSUPPORTED):
        raise NotImplementedError("This architecture's attention cannot run on a token tree.")
    return tree_pass(query, key, value, scaling).transpose(1, 2).contiguous(), None


AttentionInterface.register(TREE_ATTENTION, _tree_attention)
