"""Convolutions as matrix products, for prediction on CUDA.

cuDNN plans each convolution anew for each shape, and compiles the depthwise ones, which takes seconds for one network.
Paintings come in many shapes, and padding them to one costs accuracy. A matrix product needs no plan.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class _MatmulConv(nn.Conv2d):
    padding: tuple[int, int]

    def forward(self, x: Tensor) -> Tensor:
        x = x.to(self.weight.dtype)
        if self.groups > 1:  # torch's own depthwise kernel
            return torch._convolution(
                x.contiguous(), self.weight.contiguous(), self.bias, self.stride, self.padding, self.dilation,
                transposed=False, output_padding=(0, 0), groups=self.groups,
                benchmark=False, deterministic=False, cudnn_enabled=False, allow_tf32=False,
            ).contiguous(memory_format=torch.channels_last)  # fmt: skip
        cells = x.permute(0, 2, 3, 1)  # (B, H, W, C)
        if self.kernel_size + self.stride + self.padding != (1, 1, 1, 1, 0, 0):
            down, across = self.padding
            cells = F.pad(cells, (0, 0, across, across, down, down))
            for axis, (size, step) in enumerate(zip(self.kernel_size, self.stride), 1):
                cells = cells.unfold(axis, size, step)
            cells = cells.permute(0, 1, 2, 4, 5, 3).flatten(3)  # each cell's window: (B, H', W', k·k·C)
        return F.linear(cells, self.weight.permute(0, 2, 3, 1).flatten(1), self.bias).permute(0, 3, 1, 2)


def use_matmul_convolutions(model: nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, nn.Conv2d) and is_plain(module):
            module.__class__ = _MatmulConv


def is_plain(conv: nn.Conv2d) -> bool:
    """timm has convolutions of its own, which pad or standardise as they go."""
    ours = type(conv) is nn.Conv2d or type(conv).__module__.startswith("mythpose.")
    padded_with_zeros = conv.padding_mode == "zeros" and not isinstance(conv.padding, str)
    return ours and padded_with_zeros and conv.dilation == (1, 1) and conv.groups in (1, conv.in_channels)
