"""Loading a checkpoint's weights, set up for the engine."""

from contextlib import suppress
from copy import deepcopy

import torch
from transformers import AutoModelForCausalLM, DynamicCache, GenerationConfig, PreTrainedModel
from transformers.cache_utils import DynamicLayer

from guardrail_transformers.attention import TREE_ATTENTION
from guardrail_transformers.linear import speed_up
from guardrail_transformers.tree import TokenTree


def load_network(source: str, device: torch.device, dtype: torch.dtype) -> PreTrainedModel:
    network: PreTrainedModel = AutoModelForCausalLM.from_pretrained(source, dtype=dtype)
    return _prepared(network.to(device), owns_weights=True)


def borrow_network(theirs: PreTrainedModel) -> PreTrainedModel:
    """A network of our own over the same weights, so that setting it up changes nothing of its owner's."""
    shared = {id(tensor): tensor for tensor in (*theirs.parameters(), *theirs.buffers())}
    return _prepared(deepcopy(theirs, shared), owns_weights=False)


def _prepared(network: PreTrainedModel, owns_weights: bool) -> PreTrainedModel:
    network.eval()
    # The checkpoint's own top-k, penalties and beams would change the distribution that is being measured.
    network.generation_config = GenerationConfig(eos_token_id=network.generation_config.eos_token_id, pad_token_id=0)
    speed_up(network, owns_weights)
    if _has_full_attention(network):
        _use_tree_if_it_agrees(network)
    return network


def _has_full_attention(network: PreTrainedModel) -> bool:
    """Rules out what only a long sequence would show: windows, and positions that rescale with its length."""
    config = network.config.get_text_config(decoder=True)
    rope = getattr(config, "rope_parameters", None) or {}
    return (
        network.is_backend_compatible()
        and all(type(layer) is DynamicLayer for layer in DynamicCache(config=config).layers)
        and rope.get("rope_type") not in ("dynamic", "longrope")
    )


@torch.inference_mode()
def _use_tree_if_it_agrees(network: PreTrainedModel) -> None:
    """Some architectures mix tokens outside attention, and no setting says so. A forked sequence shows it."""
    trunk, branch, other_branch = [11, 12, 13], [14, 15], [16, 17]
    output = network(torch.tensor([trunk + branch], device=network.device))
    expected = output.logits[0, -1].float().log_softmax(-1)
    usual = network.config._attn_implementation
    network.set_attn_implementation(TREE_ATTENTION)
    tree = TokenTree(network)
    other, tip = (tree.extend(None, trunk + tokens)[-1] for tokens in (other_branch, branch))
    with suppress(NotImplementedError):
        tree.evaluate([other], set())
        tree.evaluate([tip], set())
    tolerance = 1e-3 if network.dtype == torch.float32 else 0.1
    if tip.logprobs is None or not (tip.logprobs - expected).abs().mean() <= tolerance * expected.std():
        network.set_attn_implementation(usual)
