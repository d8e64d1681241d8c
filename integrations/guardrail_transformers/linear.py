"""Linear layers for the few tokens at a time that a check decodes, on which PyTorch's own are slow on a CPU."""

import torch


class _WeightFirstLinear(torch.nn.Linear):
    """The same product with its operands swapped, which CPU BLAS runs about twice as fast on a few tokens."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        if not 1 < input.numel() // self.in_features <= 256:
            return super().forward(input)
        output = (self.weight @ input.reshape(-1, self.in_features).T).T.contiguous()
        if self.bias is not None:
            output += self.bias
        return output.view(*input.shape[:-1], self.out_features)


class _PackedLinear(torch.nn.Linear):
    """Holds its weights in the layout of oneDNN's kernels, which otherwise convert them at every call."""

    packed: torch.Tensor

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        output: torch.Tensor = torch.ops.mkldnn._linear_pointwise(input, self.packed, self.bias, "none", [], "")
        return output


def speed_up(network: torch.nn.Module, owns_weights: bool) -> None:
    """Weights that another network shares are not packed, since that would hold them twice."""
    for module in network.modules():
        if type(module) is not torch.nn.Linear or module.weight.device.type != "cpu":
            continue
        if module.weight.dtype == torch.float32:
            module.__class__ = _WeightFirstLinear
        elif module.weight.dtype == torch.bfloat16 and owns_weights and torch.ops.mkldnn._is_mkldnn_bf16_supported():
            module.__class__ = _PackedLinear
            module.packed = torch.ops.mkldnn._reorder_linear_weight(module.weight.detach(), 64)
