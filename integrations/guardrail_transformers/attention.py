"""Attention over a token tree, plugged into transformers' attention interface."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from guardrail_transformers import long_attention

TREE_ATTENTION = "guardrail_tree"
_UNSUPPORTED = ("sliding_window", "softcap", "s_aux", "position_bias")
_FEW_TOKENS = 32
_OTHER_PROMPT = 96  # a token that is blind to more of the slots that the one before it sees follows another prompt

Attend = Callable[[torch.Tensor, torch.Tensor, torch.Tensor, float | None], torch.Tensor]
Watch = Callable[[torch.Tensor, torch.Tensor, float | None], None]
"""Is shown each layer's queries, all the keys so far, and the scale."""


class KeyValueCache:
    """Every layer's keys and values, appended in place."""

    def __init__(self) -> None:
        self.length = 0
        self._capacity = 0
        self._buffers: dict[int, torch.Tensor] = {}

    def reserve(self, tokens: int) -> None:
        if self.length + tokens > self._capacity:
            self._capacity = (self.length + tokens) * 5 // 4 + 256

    def begin(
        self, visible: NDArray[np.bool_], device: torch.device, dtype: torch.dtype, watch: Watch | None = None
    ) -> Attend:
        """The attention of one forward pass, in which new token `i` sees the slots `visible[i]`."""
        start, self.length = self.length, visible.shape[1]
        breaks = np.flatnonzero((visible[:-1] > visible[1:]).sum(axis=1) > _OTHER_PROMPT) + 1
        blocks = [_block(visible, slice(*rows), device, dtype) for rows in pairwise([0, *breaks, len(visible)])]
        buffers = count()

        def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None) -> torch.Tensor:
            keys, values = (self._append(next(buffers), start, new) for new in (key, value))
            if watch:
                watch(query, keys, scale)
            return torch.cat([block.attend(query, keys, values, scale).transpose(1, 2) for block in blocks], dim=1)

        return attend

    def _append(self, index: int, start: int, new: torch.Tensor) -> torch.Tensor:
        old = self._buffers.get(index)
        if old is None or old.shape[2] < self._capacity:
            self._buffers[index] = new.new_empty(1, new.shape[1], self._capacity, new.shape[3])
            if old is not None:
                self._buffers[index][:, :, :start] = old[:, :, :start]
        self._buffers[index][:, :, start : self.length] = new
        return self._buffers[index]


@dataclass(frozen=True)
class _Block:
    """Neighbouring tokens of one prompt. They attend apart, so that a batch's cost does not grow as its square."""

    rows: slice
    columns: slice | torch.Tensor
    mask: torch.Tensor | None
    is_causal: bool
    seen_by_all: int
    """So many of the first columns."""

    def attend(
        self, query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, scale: float | None
    ) -> torch.Tensor:
        own, keys, values = query[:, :, self.rows], self._seen(keys), self._seen(values)
        sharing = own.shape[1] // keys.shape[1]
        if self.mask is not None and own.shape[2] > _FEW_TOKENS and long_attention.is_faster_for(keys):
            return long_attention.attend(own, keys, values, self.mask[:, self.seen_by_all :], scale)
        if self.is_causal or own.shape[2] > _FEW_TOKENS:
            options: dict[str, Any] = {"is_causal": self.is_causal, "scale": scale, "enable_gqa": sharing > 1}
            return scaled_dot_product_attention(own, keys, values, self.mask, **options)
        # Heads that share their keys pose as more tokens of one head, so that the keys are read once.
        folded, mask = own.reshape(1, keys.shape[1], -1, own.shape[3]), self.mask
        mask = None if mask is None else mask.repeat(sharing, 1)
        return scaled_dot_product_attention(folded, keys, values, mask, scale=scale).reshape(*own.shape[:3], -1)

    def _seen(self, cache: torch.Tensor) -> torch.Tensor:
        return cache[:, :, self.columns] if isinstance(self.columns, slice) else cache.index_select(2, self.columns)


def _block(visible: NDArray[np.bool_], rows: slice, device: torch.device, dtype: torch.dtype) -> _Block:
    used = np.flatnonzero(visible[rows].any(axis=0))
    span = slice(used[0], used[-1] + 1)
    is_sparse = 2 * len(used) < span.stop - span.start  # most of the span is other rows', so copying ours is cheaper
    seen = visible[rows, used if is_sparse else span]
    # One whole sequence, or one token, needs no mask, and the kernels without one are faster.
    is_causal = seen.shape[0] == seen.shape[1] and bool(seen[-1].all())
    mask = (
        None if is_causal or seen.all() else torch.where(torch.tensor(seen, device=device), 0.0, -torch.inf).to(dtype)
    )
    columns = torch.from_numpy(used).to(device) if is_sparse else span
    return _Block(rows, columns, mask, is_causal, int(seen.all(axis=0).argmin()))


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
    return tree_pass(query, key, value, scaling), None


AttentionInterface.register(TREE_ATTENTION, _tree_attention)
