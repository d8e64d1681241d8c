"""A prefix tree of tokens over one key-value cache: whatever sequences share is computed and held once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import PreTrainedModel

from guardrail.scope import current_scope
from guardrail_transformers.attention import KeyValueCache, Watch

_TOKENS_A_PASS = 512  # bounds the memory of activations, masks and logits


@dataclass(eq=False, slots=True)
class Node:
    token: int
    parent: "Node | None" = field(repr=False)
    position: int
    slot: int | None = None
    """Its place in the cache, once computed."""
    logprobs: torch.Tensor | None = None
    """Of the next token."""
    states: dict[int, torch.Tensor] = field(default_factory=dict)

    def lineage(self) -> list["Node"]:
        """This node and its ancestors, nearest first."""
        nodes, node = [self], self.parent
        while node is not None:
            nodes.append(node)
            node = node.parent
        return nodes


Onlooker = Callable[[list[Node], torch.Tensor], None]
"""Is shown one branch's nodes and their attention weights, by node, head and position, for one layer after another."""


class TokenTree:
    def __init__(self, network: PreTrainedModel) -> None:
        self._network = network
        self._cache = KeyValueCache()
        # Children are held here and not on their parents: with no cycles, memory is freed as the request ends.
        self._nodes: dict[tuple[Node | None, int], Node] = {}
        self._latest: dict[Node, NDArray[np.bool_]] = {}
        """What the last pass's nodes saw, which spares their children a walk to the root."""

    def __len__(self) -> int:
        return len(self._nodes)

    def extend(self, parent: Node | None, tokens: Iterable[int]) -> list[Node]:
        """The nodes of `tokens` below `parent`, added where they are new."""
        path = []
        for token in tokens:
            if (parent, token) not in self._nodes:
                self._nodes[parent, token] = Node(token, parent, parent.position + 1 if parent else 0)
            parent = self._nodes[parent, token]
            path.append(parent)
        return path

    def evaluate(self, nodes: Sequence[Node], layers: set[int], onlooker: Onlooker | None = None) -> None:
        """Give `nodes` their log-probabilities and states. Only for an `onlooker` is anything computed again."""
        wanted = dict.fromkeys(
            node for node in nodes if onlooker or node.logprobs is None or not layers <= node.states.keys()
        )
        queue: dict[Node, None] = {}
        for node in wanted:
            branch = [node]
            while (parent := branch[-1].parent) and parent.slot is None and parent not in queue:
                branch.append(parent)
            queue.update(dict.fromkeys(reversed(branch)))
        pending = list(queue)
        self._cache.reserve(len(pending))
        for start in range(0, len(pending), _TOKENS_A_PASS):
            current_scope().raise_if_late()
            batch = pending[start : start + _TOKENS_A_PASS]
            self._forward(batch, [row for row, node in enumerate(batch) if node in wanted], layers, onlooker)

    def _forward(self, nodes: list[Node], keep: list[int], layers: set[int], onlooker: Onlooker | None) -> None:
        def tensor(values: Any) -> torch.Tensor:
            return torch.tensor(values, dtype=torch.long, device=self._network.device)

        first_slot = self._cache.length
        visible = self._ancestry(nodes, first_slot)
        watch = _watching(nodes, keep, first_slot, onlooker) if onlooker and keep else None
        output = self._network(
            input_ids=tensor([[node.token for node in nodes]]),
            position_ids=tensor([[node.position for node in nodes]]),
            use_cache=False,
            logits_to_keep=tensor(keep or [0]),
            output_hidden_states=sorted(layers) if layers and keep else False,
            tree_pass=self._cache.begin(visible, self._network.device, self._network.dtype, watch),
        )
        for slot, node in enumerate(nodes, first_slot):
            node.slot = slot
        for row, logits in zip(keep, output.logits[0], strict=False):
            nodes[row].logprobs = logits.float().log_softmax(-1)
            nodes[row].states |= {layer: output.hidden_states[layer][0, row].clone() for layer in layers}

    def _ancestry(self, nodes: list[Node], first_slot: int) -> NDArray[np.bool_]:
        """For each node, the slots that it may attend to: its ancestors' and its own."""
        visible = np.zeros((len(nodes), first_slot + len(nodes)), dtype=bool)
        rows: dict[Node, int] = {}
        for row, node in enumerate(nodes):
            if node.parent in rows:
                visible[row] = visible[rows[node.parent]]
            elif node.parent in self._latest:
                visible[row, : len(self._latest[node.parent])] = self._latest[node.parent]
            elif node.parent:
                visible[row, np.array([ancestor.slot for ancestor in node.parent.lineage()])] = True
            visible[row, first_slot + row] = True
            rows[node] = row
        self._latest = {node: visible[row] for node, row in rows.items()}
        return visible


def _watching(nodes: list[Node], rows: list[int], first_slot: int, onlooker: Onlooker) -> Watch:
    """One branch at a time, against its own keys alone: the cache may hold many other prompts."""
    new = {node: slot for slot, node in enumerate(nodes, first_slot)}
    forks = [at for at in range(1, len(rows)) if nodes[rows[at]].parent is not nodes[rows[at - 1]]]
    branches = [rows[start:stop] for start, stop in pairwise([0, *forks, len(rows)])]
    lineages = [torch.tensor([new.get(one, one.slot) for one in nodes[own[-1]].lineage()[::-1]]) for own in branches]

    def watch(query: torch.Tensor, keys: torch.Tensor, scale: float | None) -> None:
        _, heads, _, size = query.shape
        for own, slots in zip(branches, lineages, strict=True):
            grouped = query[0, :, own].reshape(keys.shape[1], -1, size)  # several heads may share their keys
            scores = (grouped @ keys[0].index_select(1, slots.to(keys.device)).mT).view(heads, len(own), -1).float()
            later = scores.new_full(scores.shape[1:], -torch.inf).triu(len(slots) - len(own) + 1)
            onlooker([nodes[row] for row in own], (scores * (scale or size**-0.5) + later).softmax(-1).transpose(0, 1))

    return watch
