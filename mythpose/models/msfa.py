"""Multi-scale feature attention (Huang et al., Eq. 4): convolutions of several sizes, each followed by attention."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mythpose.models.blocks import Conv, Residual

KERNELS = (3, 5, 7)
_HEADS = 2


class _PooledAttention(nn.Module):
    """Every cell asks, and blocks of cells answer. Blocks of 4×4 cost a sixteenth of full attention."""

    def __init__(self, channels: int, pooling: int) -> None:
        super().__init__()
        self.pooling = pooling
        self.place, self.norm = nn.Linear(2, channels), nn.LayerNorm(channels)
        self.query, self.answer = nn.Linear(channels, channels), nn.Linear(channels, 2 * channels)
        self.out = nn.Linear(channels, channels)
        nn.init.normal_(self.out.weight, std=0.02)

    def forward(self, x: Tensor) -> Tensor:
        axes = (torch.linspace(-2, 2, side, device=x.device) for side in x.shape[2:])
        cells = x.permute(0, 2, 3, 1) + self.place(torch.stack(torch.meshgrid(*axes, indexing="ij"), 2))  # (B, H, W, C)
        blocks = F.avg_pool2d(cells.permute(0, 3, 1, 2), self.pooling).permute(0, 2, 3, 1)
        queries, keys, values = (
            tokens.flatten(1, 2).unflatten(2, (_HEADS, -1)).transpose(1, 2)  # (B, heads, tokens, C / heads)
            for tokens in (self.query(cells), *self.answer(self.norm(blocks)).chunk(2, 3))
        )
        mixed = F.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)
        return self.out(mixed).unflatten(1, x.shape[2:]).permute(0, 3, 1, 2)


class Msfa(nn.Module):
    def __init__(self, channels: int, kernels: tuple[int, ...], attention: bool, pooling: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(
                Conv(channels, channels, kernel),
                *([Residual(_PooledAttention(channels, pooling))] if attention else []),
            )
            for kernel in kernels
        )
        self.join = Conv(len(kernels) * channels, channels, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.join(torch.cat([branch(x) for branch in self.branches], 1))
