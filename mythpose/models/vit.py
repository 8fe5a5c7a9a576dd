"""A pretrained vision transformer beside the convolutional backbone. It knows what things are; that one, where."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mythpose.models.backbones import Normalise, timm_model
from mythpose.models.blocks import Conv
from mythpose.models.outputs import STRIDES

_DEPTHS = (3 / 6, 4 / 6, 5 / 6)  # the blocks that are read. Later ones are dropped, which saves a sixth of the file
_FROZEN_SHARE = 0.3
_MOST_UNFUSED_PIXELS = 800**2
_FIRST_GAIN = 0.3  # beside a trained backbone, it starts as a correction


def is_vit(name: str) -> bool:
    """Whether timm has a plain vision transformer of this name, such as DINOv2, DeiT or CLIP's."""
    from timm.models import is_model_in_modules  # slow

    return ":" not in name and is_model_in_modules(name, ["vision_transformer", "deit"])


class VitFeatures(Normalise):
    """From (B, 3, H, W) images in [0, 1] to maps of stride 8, 16 and 32."""

    def __init__(self, name: str, widths: list[int], pretrained: bool) -> None:
        super().__init__(model := timm_model(name, pretrained, dynamic_img_size=True, num_classes=0))
        self.blocks = [max(0, round(depth * len(model.blocks)) - 1) for depth in _DEPTHS]
        self.blocks = model.prune_intermediate_layers(sorted(set(self.blocks)))
        model.requires_grad_(False)  # the first blocks are left as they are, for a cheaper step
        model.blocks[round(_FROZEN_SHARE * len(model.blocks)) :].requires_grad_(True)
        self.pretrained, wide = model, widths[2]
        self.join = Conv(len(self.blocks) * model.embed_dim, wide)
        self.adapters = nn.ModuleList(
            [
                nn.Sequential(nn.Conv2d(wide, 4 * widths[0], 1, bias=False), nn.PixelShuffle(2)),
                nn.Conv2d(wide, widths[1], 3, 1, 1, bias=False),
                nn.Sequential(nn.AvgPool2d(2), nn.Conv2d(wide, widths[2], 1, bias=False)),
            ]
        )
        self.norms = nn.ModuleList(map(nn.BatchNorm2d, widths))
        for norm in self.norms:
            nn.init.constant_(cast(nn.BatchNorm2d, norm).weight, _FIRST_GAIN)

    def forward(self, images: Tensor) -> list[Tensor]:
        # Resized so that one patch covers one cell of stride 16.
        size = [
            side // STRIDES[1] * patch for side, patch in zip(images.shape[2:], self.pretrained.patch_embed.patch_size)
        ]
        resized = F.interpolate(super().forward(images), size, mode="bilinear")
        for block in self.pretrained.blocks:  # fused attention saves memory, but takes twice as long on some CPUs
            block.attn.fused_attn = not images.is_cpu or images[0, 0].numel() > _MOST_UNFUSED_PIXELS
        tokens = self.pretrained.forward_intermediates(resized, self.blocks, norm=True, intermediates_only=True)
        joined = self.join(torch.cat(tokens, 1).contiguous(memory_format=torch.channels_last))
        return [norm(adapter(joined)) for adapter, norm in zip(self.adapters, self.norms)]
