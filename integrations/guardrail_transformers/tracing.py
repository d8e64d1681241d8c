"""What a model did at each token of a reply: its hidden states, and where each head looked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from guardrail.prompts import shared_opening
from guardrail_transformers.tree import Node, TokenTree


@dataclass(frozen=True)
class Trace:
    """One entry for each position that predicts a token of the reply. The last predicts its end."""

    states: NDArray[np.float32]
    """By position, layer and dimension."""
    attention: NDArray[np.float32]
    """By position, layer, head and part: the prompt before the passage, the passage, the rest, and the reply."""
    part_lengths: NDArray[np.int64]
    """The tokens in the prompt's three parts."""


@dataclass(frozen=True)
class Reading:
    prompt: list[int]
    without_passage: list[int]
    reply: list[int]

    @property
    def part_lengths(self) -> NDArray[np.int64]:
        before = shared_opening(self.prompt, self.without_passage)
        after = shared_opening(self.prompt[before:][::-1], self.without_passage[before:][::-1])
        return np.array([before, len(self.prompt) - before - after, after])


def trace_together(tree: TokenTree, readings: Sequence[Reading], layers: Sequence[int]) -> list[Trace]:
    paths = [tree.extend(None, one.prompt + one.reply)[len(one.prompt) - 1 :] for one in readings]
    lengths = [one.part_lengths for one in readings]
    ends = {node: parts.cumsum().tolist() for path, parts in zip(paths, lengths, strict=True) for node in path}
    attention: dict[Node, list[torch.Tensor]] = {node: [] for node in ends}

    def add_up(nodes: list[Node], weights: torch.Tensor) -> None:
        for node, own in zip(nodes, weights, strict=True):
            attention[node].append(torch.stack([part.sum(-1) for part in own.tensor_split(ends[node], -1)], -1))

    tree.evaluate(list(ends), set(layers), add_up)
    return [
        Trace(
            states=_stacked([[node.states[layer] for layer in layers] for node in path]),
            attention=_stacked([attention[node] for node in path]),
            part_lengths=parts,
        )
        for path, parts in zip(paths, lengths, strict=True)
    ]


def _stacked(positions: list[list[torch.Tensor]]) -> NDArray[np.float32]:
    return torch.stack([torch.stack(layers) for layers in positions]).float().cpu().numpy()
