"""ASSB and fusion as the paper writes them, for `--preset paper`. docs/papers.md says how the default ones differ."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mythpose.models.blocks import Conv, use_xavier
from mythpose.models.scan import scan

_EXPANSION, _STATES = 2, 4  # the paper gives neither
_STEPS = (0.001, 0.1)  # the range of the first step sizes, as in Mamba


class LiteralAssb(nn.Module):
    """§3.1. It takes the place of a whole C3k2."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        wide = _EXPANSION * inputs
        self.prepare = nn.Sequential(
            Conv(inputs, wide),  # Eq. 2–4
            nn.Conv2d(wide, wide, 3, 1, 1, groups=wide, bias=False),  # Eq. 5
            Conv(wide, outputs, linear=True),  # Eq. 6–7
        )
        self.step, self.write, self.read = (nn.Linear(outputs, size) for size in (outputs, _STATES, _STATES))  # Δ, B, C
        use_xavier(self)
        self.step.bias = nn.Parameter(torch.empty(outputs).uniform_(*_STEPS).expm1().log())
        rates = torch.arange(1.0, _STATES // 2 + 1).repeat_interleave(2)  # a pair of states runs both ways
        self.log_rates = nn.Parameter(rates.log()[:, None].repeat(1, outputs))  # A = -exp of these

    def forward(self, x: Tensor) -> Tensor:
        features = self.prepare(x).permute(0, 2, 3, 1)  # (B, H, W, C)
        step = F.softplus(self.step(features).float())[..., None, :]
        decay = torch.exp(-step * self.log_rates.exp())  # (B, H, W, states, C)
        drive = self.write(features)[..., None] * (step * features[..., None, :])
        # Eq. 1 and 8, for one pair at a time: the CPU's kernel takes fewer than 1,000 channels.
        pairs = [scan(kept.flatten(3), added.flatten(3)) for kept, added in zip(decay.split(2, 3), drive.split(2, 3))]
        states = torch.cat(pairs, 3).unflatten(3, (_STATES, -1))
        return (self.read(features)[..., None] * states).sum(3).to(features.dtype).permute(0, 3, 1, 2)


class LiteralFusion(nn.Module):
    """§3.2."""

    def __init__(self, low: int, high: int) -> None:
        super().__init__()
        self.align, self.weigh = nn.Conv2d(low, high, 3, 1, 1), nn.Conv2d(3 * high, high, 3, 1, 1)
        self.by_max, self.by_mean, self.by_row, self.by_column = (nn.Conv2d(high, high, 1) for _ in range(4))
        self.out = nn.Conv2d(3 * high, high, 1)
        use_xavier(self)

    def forward(self, low: Tensor, high: Tensor) -> Tensor:
        aligned = self.align(low)  # Eq. 9
        fused = aligned + high  # Eq. 10
        peak, mean = fused.amax((2, 3), True), fused.mean((2, 3), True)  # Eq. 11
        channels = self.by_max(F.silu(peak)).sigmoid() + self.by_mean(F.silu(mean)).sigmoid()  # Eq. 12–13
        rows, columns = fused.mean(3, True), fused.mean(2, True)  # Eq. 14
        places = self.by_row(rows).sigmoid() + self.by_column(columns).sigmoid()  # Eq. 15–16
        shuffled = torch.stack([channels.expand_as(fused), places, fused], 2).flatten(1, 2)  # Eq. 17–18
        weight = self.weigh(shuffled).sigmoid()  # Eq. 19
        return self.out(torch.cat([high, weight * aligned, (1 - weight) * high], 1))  # Eq. 20–21
