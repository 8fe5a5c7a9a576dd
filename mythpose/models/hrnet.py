"""HRNet-MSFA (Huang et al.): the joints of the one limb, or person, that fills a crop."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mythpose.models.backbones import Normalise, timm_features
from mythpose.models.blocks import Conv
from mythpose.models.msfa import KERNELS, Msfa
from mythpose.models.outputs import HRNET
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError

TRUNKS = {16: "hrnet_w18_small", 18: "hrnet_w18_small_v2", 32: "hrnet_w32", 48: "hrnet_w48"}
_POOLING = 4


@dataclass(frozen=True)
class HrnetArchitecture:
    msfa: bool = True
    attention: bool = True
    scales: bool = True  # without, MSFA has only its smallest kernel
    backbone: str | None = None  # a timm HRNet, pretrained
    width: int = 16  # of the finest branch, where no backbone is named
    model: str = HRNET
    literal: bool = False  # attention is not pooled, and it predicts before MSFA as well as after
    looks: ClassVar[int] = 1


class Heatmaps(NamedTuple):
    maps: Tensor  # (B, K, H, W) logits, at stride 4
    marks: Tensor  # (B, K, 2) logits: the joint is present, and it is covered
    initial: Tensor | None = None  # maps from before MSFA, in training


class HrnetMsfa(nn.Module):
    def __init__(self, architecture: HrnetArchitecture, schema: Schema, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture, self.schema = architecture, schema
        name = architecture.backbone or TRUNKS[architecture.width]
        if not name.startswith("hrnet_"):
            raise ThangkaError(f"{name} is no HRNet; try hrnet_w18_small or hrnet_w32")
        trunk = timm_features(
            name, pretrained and bool(architecture.backbone), feature_location="", out_indices=(1, 2, 3, 4)
        )
        widths, slots = trunk.feature_info.channels(), len(schema.joints)
        channels = max(32, 8 * (widths[0] // 8))
        self.normalise, self.trunk = Normalise(trunk), trunk
        self.weigh = nn.ModuleList(Conv(width, channels, linear=True) for width in widths)
        kernels = KERNELS if architecture.scales else KERNELS[:1]
        pooling = 1 if architecture.literal else _POOLING
        self.msfa = Msfa(channels, kernels, architecture.attention, pooling) if architecture.msfa else nn.Identity()
        self.maps, self.marks = nn.Conv2d(channels, slots, 1), nn.Linear(widths[-1], 2 * slots)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, pixels: Tensor) -> Heatmaps:
        """`pixels` is (B, S, S, 3) bytes, S a multiple of 32."""
        branches = self.trunk(self.normalise(pixels.permute(0, 3, 1, 2) / 255))
        *finer, fused = (weigh(branch) for weigh, branch in zip(self.weigh, branches))
        for level in reversed(finer):  # Eq. 2
            fused = level + F.interpolate(fused, scale_factor=2, mode="bilinear").to(level.dtype)
        fused = fused.relu()
        twice = self.training and self.architecture.literal and self.architecture.msfa
        initial = self.maps(fused) if twice else None  # Eq. 1
        maps = self.maps(self.msfa(fused))  # Eq. 5
        return Heatmaps(maps, self.marks(branches[-1].mean((2, 3))).unflatten(1, (-1, 2)), initial)

    @staticmethod
    def decode(raw: Heatmaps) -> tuple[Tensor, Tensor]:
        """Each joint's log-probability at each cell, and the probabilities of its marks."""
        return raw.maps.float().flatten(2).log_softmax(2).unflatten(2, raw.maps.shape[2:]), raw.marks.float().sigmoid()
