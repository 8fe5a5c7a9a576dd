"""The convolutional blocks of a YOLO11-shaped network."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Conv(nn.Sequential):
    """Convolution, batch norm and, unless `linear`, SiLU."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, linear: bool = False
    ) -> None:
        super().__init__(
            nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
            nn.BatchNorm2d(outputs, eps=1e-3),
            *([] if linear else [nn.SiLU()]),
        )


def use_xavier(block: nn.Module) -> None:
    """The paper's first weights for its own modules."""
    for module in block.modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            nn.init.xavier_uniform_(module.weight)


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def bottleneck(channels: int, squeeze: int = 2) -> nn.Module:
    return Residual(Conv(channels, channels // squeeze, 3), Conv(channels // squeeze, channels, 3))


class CrossStage(nn.Module):
    """Half of the channels pass through `inner`. With `dense` (C3k2), that half also goes on unchanged."""

    def __init__(self, inputs: int, outputs: int, half: int, inner: nn.Module, dense: bool) -> None:
        super().__init__()
        self.split, self.inner, self.dense = Conv(inputs, 2 * half), inner, dense
        self.join = Conv((2 + dense) * half, outputs)

    def forward(self, x: Tensor) -> Tensor:
        both = self.split(x)
        passed, worked = both.chunk(2, 1)
        worked = self.inner(worked.contiguous(memory_format=torch.channels_last))
        return self.join(torch.cat([both if self.dense else passed, worked], 1))


def c3k2(
    inputs: int, outputs: int, half: int, deep: bool, mixer: Callable[[int], nn.Module] | None = None
) -> nn.Module:
    """A `mixer`, such as ASSB, takes the place of the bottlenecks."""
    if deep:
        pair = mixer(half // 2) if mixer else nn.Sequential(bottleneck(half // 2, 1), bottleneck(half // 2, 1))
        inner: nn.Module = CrossStage(half, half, half // 2, pair, dense=False)
    else:
        inner = (mixer or bottleneck)(half)
    return CrossStage(inputs, outputs, half, inner, dense=True)


class PoolPyramid(nn.Module):
    """SPPF."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.squeeze, self.join = Conv(channels, channels // 2), Conv(2 * channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        levels = [self.squeeze(x)]
        for _ in range(3):
            levels.append(F.max_pool2d(levels[-1], 5, 1, 2))
        return self.join(torch.cat(levels, 1))


class SelfAttention(nn.Module):
    """Two heads over all cells, with a depthwise convolution for position."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.project, self.out = Conv(channels, 2 * channels, linear=True), Conv(channels, channels, linear=True)
        self.position = Conv(channels, channels, 3, groups=channels, linear=True)

    def forward(self, x: Tensor) -> Tensor:
        matching, values = self.project(x).chunk(2, 1)
        queries, keys = matching.flatten(2).unflatten(1, (2, 2, -1)).unbind(1)  # each (B, heads, C / 4, H·W)
        weights = (queries.mT @ keys * keys.shape[2] ** -0.5).softmax(3)
        mixed = values.flatten(2).unflatten(1, (2, -1)) @ weights.mT
        return self.out(self.position(values) + mixed.reshape(x.shape))


def attention_stage(channels: int) -> nn.Module:
    """C2PSA."""
    half = channels // 2
    inner = nn.Sequential(
        Residual(SelfAttention(half)), Residual(Conv(half, channels), Conv(channels, half, linear=True))
    )
    return CrossStage(channels, channels, half, inner, dense=False)
