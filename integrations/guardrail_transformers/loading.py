"""Loading a checkpoint's weights, set up for the engine."""

import torch
from transformers import AutoModelForCausalLM, GenerationConfig, PreTrainedModel

from guardrail_transformers.attention import TREE_ATTENTION, supports_tree


class _WeightFirstLinear(torch.nn.Linear):
    """The same product with its operands swapped, which CPU BLAS runs up to 3x faster for a handful of tokens."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        output = (self.weight @ input.reshape(-1, self.in_features).T).T.contiguous()
        if self.bias is not None:
            output += self.bias
        return output.view(*input.shape[:-1], self.out_features)


def load_network(source: str, device: torch.device, dtype: torch.dtype) -> PreTrainedModel:
    network: PreTrainedModel = AutoModelForCausalLM.from_pretrained(source, dtype=dtype)
    network.to(device).eval()
    # The checkpoint's own top-k, penalties and beams would change the distribution that is being measured.
    network.generation_config = GenerationConfig(eos_token_id=network.generation_config.eos_token_id, pad_token_id=0)
    if supports_tree(network):
        network.set_attn_implementation(TREE_ATTENTION)
    if device.type == "cpu" and dtype == torch.float32:
        for module in network.modules():
            if type(module) is torch.nn.Linear:
                module.__class__ = _WeightFirstLinear
    return network
