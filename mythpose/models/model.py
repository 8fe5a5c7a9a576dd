"""The whole network (Figure 1). With its three switches off it has the shape of YOLO11n-pose."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mythpose.models.assb import Assb
from mythpose.models.backbones import OwnBackbone, TimmBackbone
from mythpose.models.blocks import Conv, PoolPyramid, attention_stage, c3k2
from mythpose.models.fusion import Fusion
from mythpose.models.head import Head, Raw, decode
from mythpose.models.literal import LiteralAssb, LiteralFusion
from mythpose.models.outputs import EMBEDDING, EMBEDDING_HALF
from mythpose.models.snapping import HeatmapHead
from mythpose.models.vit import VitFeatures
from thangka_data.core.schema import Schema


@dataclass(frozen=True)
class Architecture:
    assb: bool = True
    fusion: bool = True
    kal: bool = True
    backbone: str | None = None  # a timm model
    width: int = 16  # of the first layer
    heatmaps: bool = False  # joints are snapped to them
    hints: bool = False  # each limb says what it can of its figure
    vit: str | None = None  # a timm vision transformer, beside the backbone
    closeups: bool = False  # it is trained on close-ups of figures, and so can look twice
    literal: bool = False  # ASSB and fusion are as the paper writes them, and images are square

    @property
    def looks(self) -> int:
        return 2 if self.closeups else 1


def _doubled(x: Tensor) -> Tensor:
    with torch.autocast(x.device.type, enabled=False):  # on CUDA it would repeat the values in float32
        return F.interpolate(x, scale_factor=2)


def _neck_stage(architecture: Architecture, inputs: int, outputs: int, deep: bool = False) -> nn.Module:
    if architecture.assb and architecture.literal:
        return LiteralAssb(inputs, outputs)
    return c3k2(inputs, outputs, outputs // 2, deep, Assb if architecture.assb else None)


class MythPose(nn.Module):
    def __init__(self, architecture: Architecture, schema: Schema, pretrained: bool = False) -> None:
        super().__init__()
        self.architecture, self.schema = architecture, schema
        w, name, stage = architecture.width, architecture.backbone, partial(_neck_stage, architecture)
        lows, highs = [8 * w, 8 * w, 16 * w], [4 * w, 8 * w, 16 * w]
        self.backbone = TimmBackbone(name, lows, pretrained) if name else OwnBackbone(w)
        if architecture.literal:  # the paper freezes no layer
            self.backbone.requires_grad_(True)
        self.vit = VitFeatures(architecture.vit, lows, pretrained) if architecture.vit else None
        self.context = nn.Sequential(PoolPyramid(16 * w), attention_stage(16 * w))
        self.to_p4, self.to_p3 = stage(24 * w, 8 * w), stage(16 * w, 4 * w)
        self.from_p3, self.from_p4 = Conv(4 * w, 4 * w, 3, 2), Conv(8 * w, 8 * w, 3, 2)
        self.out_p4, self.out_p5 = stage(12 * w, 8 * w), stage(24 * w, 16 * w, deep=True)
        fusion = LiteralFusion if architecture.literal else Fusion
        self.fusions = nn.ModuleList(map(fusion, lows, highs) if architecture.fusion else ())
        values = EMBEDDING + 2 * EMBEDDING_HALF * architecture.kal
        self.head = Head(highs, len(schema.parts), len(schema.joints), values, architecture.hints)
        self.heatmaps = HeatmapHead(lows[0] + highs[0], highs[0], len(schema.joints)) if architecture.heatmaps else None
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def features(self, pixels: Tensor) -> list[Tensor]:
        """What the head reads. `pixels` is (B, H, W, 3) bytes, its sides multiples of 32."""
        return self._neck(*self._lows(pixels))

    def _lows(self, pixels: Tensor) -> list[Tensor]:
        images = pixels.permute(0, 3, 1, 2) / 255
        lows = self.backbone(images)
        return list(map(torch.add, lows, self.vit(images))) if self.vit else lows

    def _neck(self, low3: Tensor, low4: Tensor, low5: Tensor) -> list[Tensor]:
        low5 = self.context(low5)
        middle = self.to_p4(torch.cat([_doubled(low5), low4], 1))
        p3 = self.to_p3(torch.cat([_doubled(middle), low3], 1))
        p4 = self.out_p4(torch.cat([self.from_p3(p3), middle], 1))
        p5 = self.out_p5(torch.cat([self.from_p4(p4), low5], 1))
        maps = [p3, p4, p5]
        return [fusion(low, high) for fusion, low, high in zip(self.fusions, (low3, low4, low5), maps)] or maps

    def forward(self, pixels: Tensor) -> Raw:
        lows = self._lows(pixels)
        maps = self._neck(*lows)
        raw = self.head(maps)
        return raw._replace(heatmaps=self.heatmaps(torch.cat([lows[0], maps[0]], 1))) if self.heatmaps else raw

    decode = staticmethod(decode)
