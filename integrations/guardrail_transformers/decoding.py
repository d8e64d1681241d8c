"""Finishing drafts: all together on a token tree, or one by one where the architecture allows no tree."""

from typing import Any

import torch
from transformers import PreTrainedModel

from guardrail.scope import current_scope
from guardrail_transformers.draft import Draft
from guardrail_transformers.tree import Node, TokenTree


def decode_together(tree: TokenTree, drafts: list[Draft], layers: set[int]) -> None:
    tips: dict[Draft, Node] = {}
    known: list[Node] = []
    for draft in drafts:
        size = len(tree)
        tips[draft] = tree.extend(None, draft.prompt)[-1]
        known += [tips[draft], *tree.extend(tips[draft], (draft.given or [])[: draft.limit - 1])]
        draft.computed_tokens = len(tree) - size
    tree.evaluate(known, layers)

    while tips:
        tree.evaluate(list(tips.values()), layers)
        for draft, node in tips.items():
            assert node.logprobs is not None
            draft.advance(node.logprobs, node.states)
        # Later requests come back to the prompt and the answer. A distribution for every sampled token is too large.
        revisited = {node for draft, node in tips.items() if not draft.request.temperature or len(draft.tokens) == 1}
        for node in set(tips.values()) - revisited:
            node.logprobs, node.states = None, {}
        tips = {draft: tree.extend(node, draft.tokens[-1:])[0] for draft, node in tips.items() if not draft.done}


def decode_alone(network: PreTrainedModel, draft: Draft) -> None:
    """Leave the cache to transformers' own `generate`, and have it follow the draft's choices."""

    def follow_draft(module: torch.nn.Module, inputs: Any, output: Any) -> None:
        current_scope().raise_if_late()
        if not draft.done:
            logits = output.logits[0, -1]
            states = {layer: output.hidden_states[layer][0, -1].clone() for layer in draft.request.layers}
            token = draft.advance(logits.float().log_softmax(-1), states)
            logits.fill_(-torch.inf)[token] = 0

    prompt = torch.tensor([draft.prompt], device=network.device)
    draft.computed_tokens = len(draft.prompt)
    with network.register_forward_hook(follow_draft):
        network.generate(  # type: ignore[operator]
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=draft.limit,
            output_hidden_states=bool(draft.request.layers),
            return_dict_in_generate=True,
            stopping_criteria=[lambda tokens, *_, **__: tokens.new_tensor([draft.done], dtype=torch.bool)],
        )
