"""The fusion module (§3.2): it weighs a backbone map against the neck's map of the same stride."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mythpose.models.blocks import Conv, use_xavier


class Fusion(nn.Module):
    def __init__(self, low: int, high: int) -> None:
        super().__init__()
        self.align = nn.Sequential(Conv(low, high), Conv(high, high, 3, groups=high, linear=True))  # separable
        self.by_max, self.by_mean, self.by_row, self.by_column = (nn.Linear(high, high) for _ in range(4))
        # Eq. 17–19. The shuffle puts each channel's three maps into one group of a grouped convolution, and that
        # is the sum of three depthwise ones. Two of those maps are broadcast, so their convolutions are cheap.
        self.weigh = nn.Conv2d(high, high, 3, 1, 1, groups=high)
        self.weigh_channels = nn.Parameter(torch.zeros(high))
        self.weigh_lines = nn.Parameter(torch.zeros(3, 3, high))
        self.out = Conv(3 * high, high)
        use_xavier(self)
        nn.init.constant_(cast(nn.BatchNorm2d, self.out[1]).weight, 0.2)  # it starts as a small correction
        for weights in (self.weigh_channels, self.weigh_lines):
            nn.init.uniform_(weights, -0.1, 0.1)

    def forward(self, low: Tensor, high: Tensor) -> Tensor:
        aligned = self.align(low)  # Eq. 9
        fused = aligned + high  # Eq. 10
        cells = fused.permute(0, 2, 3, 1)  # (B, H, W, C)
        rows, columns = cells.mean(2), cells.mean(1)  # Eq. 14
        # Eq. 11. Pooling is the fast way on a CPU, and a GPU wants more than one window.
        peak, mean = F.max_pool2d(fused, (1, fused.shape[3])).amax((2, 3)), rows.mean(1)
        channels = self.by_max(F.silu(peak)).sigmoid() + self.by_mean(F.silu(mean)).sigmoid()  # Eq. 12–13
        rows = _along(self.by_row(rows).sigmoid(), self.weigh_lines.sum(1))  # Eq. 15–16
        columns = _along(self.by_column(columns).sigmoid(), self.weigh_lines.sum(0))
        rows = rows + (channels * self.weigh_channels)[:, None]
        attention = rows.to(cells.dtype)[:, :, None] + columns.to(cells.dtype)[:, None]
        weight = (self.weigh(fused) + attention.permute(0, 3, 1, 2)).sigmoid()  # Eq. 19
        return high + self.out(torch.cat([high, weight * aligned, (1 - weight) * high], 1))  # Eq. 20–21


def _along(line: Tensor, taps: Tensor) -> Tensor:
    """Convolve (B, L, C) with (3, C) taps, repeating the ends."""
    padded = torch.cat([line[:, :1], line, line[:, -1:]], 1)
    return padded[:, :-2] * taps[0] + line * taps[1] + padded[:, 2:] * taps[2]
