"""From (B, 3, H, W) images in [0, 1] to maps of stride 8, 16 and 32."""

import logging
from typing import Any

import torch
from torch import Tensor, nn

from mythpose.models.blocks import Conv, c3k2
from mythpose.models.outputs import STRIDES
from thangka_data.errors import ThangkaError


class OwnBackbone(nn.ModuleList):
    def __init__(self, w: int) -> None:
        super().__init__(
            [
                nn.Sequential(
                    *(Conv(3, w, 3, 2), Conv(w, 2 * w, 3, 2), c3k2(2 * w, 4 * w, w, False)),
                    *(Conv(4 * w, 4 * w, 3, 2), c3k2(4 * w, 8 * w, 2 * w, False)),
                ),
                nn.Sequential(Conv(8 * w, 8 * w, 3, 2), c3k2(8 * w, 8 * w, 4 * w, True)),
                nn.Sequential(Conv(8 * w, 16 * w, 3, 2), c3k2(16 * w, 16 * w, 8 * w, True)),
            ]
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [images]
        for stage in self:
            maps.append(stage(maps[-1]))
        return maps[1:]


class _Depthwise(nn.Conv2d):
    """On a CPU, the gradient of a wide or strided one takes up to 40 times as long in bfloat16 as in float32."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and x.is_cpu):
            return super().forward(x)
        with torch.autocast("cpu", enabled=False):
            return super().forward(x.float()).to(x.dtype)


def timm_features(name: str, pretrained: bool, **options: Any) -> Any:
    import timm  # slow

    logging.getLogger("timm").setLevel(logging.ERROR)  # it remarks on the classifier that we leave out
    if ":" in name or not timm.is_model(name):  # a prefix would make timm fetch a stranger's configuration
        raise ThangkaError(f"timm has no model {name!r}; try efficientnet_b0, resnet18 or hrnet_w32")
    try:
        return timm.create_model(name, pretrained, features_only=True, **options)
    except (RuntimeError, OSError) as cause:
        raise ThangkaError(f"cannot load {name} ({str(cause).splitlines()[0]}); check the name and network") from None


class Normalise(nn.Module):
    """As a timm model expects its input."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        config = model.pretrained_cfg
        self.mean, self.std = (nn.Buffer(torch.tensor(config[key])[:, None, None]) for key in ("mean", "std"))

    def forward(self, images: Tensor) -> Any:
        return (images - self.mean) / self.std


class TimmBackbone(Normalise):
    """It inherits, since checkpoints hold `mean` and `std` directly under the backbone."""

    def __init__(self, name: str, widths: list[int], pretrained: bool) -> None:
        super().__init__(model := timm_features(name, pretrained, out_indices=(-3, -2, -1)))
        self.pretrained, info = model, model.feature_info
        if tuple(info.reduction()) != STRIDES or getattr(self.pretrained, "output_fmt", "NCHW") != "NCHW":
            raise ThangkaError(f"{name} does not give maps of stride 8, 16 and 32; choose a convolutional model")
        # The layers before the first map that is used see only edges. They stay as pretrained, which saves time.
        early, modules = info.info[-4]["module"], list(self.pretrained.named_modules())
        last = max(index for index, (path, _) in enumerate(modules) if f"{path}.".startswith(f"{early}."))
        for index, (_, module) in enumerate(modules):
            for weight in module.parameters(recurse=False):
                weight.requires_grad_(index > last)
            if type(module) is nn.Conv2d and module.groups > 1 and module.kernel_size + module.stride != (3, 3, 1, 1):
                module.__class__ = _Depthwise
        self.adapters = nn.ModuleList(Conv(*pair) for pair in zip(info.channels(), widths))

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.pretrained(super().forward(images))
        return [adapter(level) for adapter, level in zip(self.adapters, maps)]
