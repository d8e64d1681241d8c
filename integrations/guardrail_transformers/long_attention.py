"""Attention to a long prompt in bfloat16, on which PyTorch's own is slow on a CPU that has no AMX."""

import torch

_FEWEST_KEYS = 1024
_QUERIES_AT_ONCE = 512  # so that their scores stay in the CPU's cache


def is_faster_for(keys: torch.Tensor) -> bool:
    is_long = keys.shape[2] > _FEWEST_KEYS and keys.dtype == torch.bfloat16
    return is_long and keys.is_cpu and not torch.cpu.get_capabilities().get("amx_bf16")


def attend(
    query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor, scale: float | None
) -> torch.Tensor:
    """As plain products, which oneDNN runs. `mask` covers the last keys, and all before them are seen."""
    queries = (query[0] * (scale or query.shape[3] ** -0.5)).unflatten(0, (keys.shape[1], -1))
    step = max(_QUERIES_AT_ONCE // queries.shape[1], 1)
    output: torch.Tensor = queries.new_empty(*queries.shape[:3], values.shape[3])
    for head, sharing in enumerate(queries):
        for start in range(0, len(mask), step):
            rows = slice(start, start + step)
            scores = sharing[:, rows].contiguous() @ keys[0, head].T
            scores[..., -mask.shape[1] :] += mask[rows]
            output[head, :, rows] = torch.softmax(scores, -1, out=scores) @ values[0, head]
    return output.flatten(0, 1)[None]
