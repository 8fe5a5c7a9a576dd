"""The Advanced Scanning and Synthesis Block (§3.1), with state size 1 and expansion 1."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mythpose.models.blocks import Conv, use_xavier
from mythpose.models.scan import scan

_STEPS = (0.03, 0.7)  # the first step sizes: memories of 30 cells down to one or two


class Assb(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.prepare = nn.Sequential(
            Conv(channels, channels),  # Eq. 2–4
            nn.Conv2d(channels, channels, 3, 1, 1, groups=channels, bias=False),  # Eq. 5
            Conv(channels, channels),  # Eq. 6–7
        )
        self.select = nn.Conv2d(channels, 2 * channels, 1)  # the step size Δ and the read-out C of each cell
        self.out = Conv(channels, channels)
        use_xavier(self)
        steps = torch.logspace(math.log10(_STEPS[0]), math.log10(_STEPS[1]), channels // 2).repeat(2)
        self.select.bias = nn.Parameter(torch.cat([-steps.expm1().log(), torch.zeros(channels)]))

    def forward(self, x: Tensor) -> Tensor:
        features = self.prepare(x).permute(0, 2, 3, 1)  # (B, H, W, C)
        memory, read_out = F.linear(features, self.select.weight.flatten(1), self.select.bias).chunk(2, 3)
        # With A = -1 and Δ = softplus(-memory), zero-order hold gives exp(ΔA) = sigmoid(memory), and 1 minus it for B.
        decay = memory.float().sigmoid()
        states = scan(decay, (1 - decay) * features).to(features.dtype)  # Eq. 8
        return x + self.out(torch.addcmul(features, states, read_out.sigmoid()).permute(0, 3, 1, 2))
