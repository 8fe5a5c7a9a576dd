"""From (B, 3, H, W) images in [0, 1] to maps of stride 8, 16 and 32."""

import logging
from typing import Any

import torch
from torch import Tensor, nn

from mythpose.models.blocks import Conv, c3k2
from mythpose.models.outputs import STRIDES
from thangka_data.errors import ThangkaError

_LAST_THREE = (-3, -2, -1)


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
    return timm_model(name, pretrained, features_only=True, **options)


def timm_model(name: str, pretrained: bool, **options: Any) -> Any:
    import timm  # slow

    if ":" in name or not timm.is_model(name):  # a prefix would make timm fetch a stranger's configuration
        raise ThangkaError(f"timm has no model {name!r}; try efficientnet_b0, resnet18 or hrnet_w32")
    log = logging.getLogger("timm")
    level = log.level
    log.setLevel(logging.ERROR)  # it remarks on the classifier that we leave out
    try:
        return timm.create_model(name, pretrained, **options)
    except (RuntimeError, OSError, AssertionError, IndexError, TypeError) as cause:
        reason = str(cause).partition("\n")[0]
        raise ThangkaError(f"cannot load {name} ({reason}); check the name and network") from None
    finally:
        log.setLevel(level)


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
        if pretrained:
            _require_pyramid(name)  # before the download
        super().__init__(model := timm_features(name, pretrained, out_indices=_LAST_THREE))
        self.pretrained = model
        _freeze_early_layers(model)
        for module in model.modules():
            if type(module) is nn.Conv2d and module.groups > 1 and module.kernel_size + module.stride != (3, 3, 1, 1):
                module.__class__ = _Depthwise
        self.adapters = nn.ModuleList(Conv(*pair) for pair in zip(model.feature_info.channels(), widths))

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = self.pretrained(super().forward(images))
        return [adapter(level) for adapter, level in zip(self.adapters, maps)]


def _require_pyramid(name: str) -> None:
    """By trial, since a model may state these strides and still crop its maps, or take only one size."""
    with torch.random.fork_rng([]), torch.no_grad():
        model = timm_features(name, False, out_indices=_LAST_THREE).eval()
        try:
            sizes = [level.shape[2:] for level in model(torch.zeros(1, 3, 96, 160))]
        except (RuntimeError, AssertionError):
            sizes = []
    if sizes != [(96 // stride, 160 // stride) for stride in STRIDES]:
        raise ThangkaError(
            f"{name} does not give maps of stride 8, 16 and 32; choose a convolutional model or a plain ViT"
        )


def _freeze_early_layers(model: Any) -> None:
    """Those before the first map that is used see only edges. They stay as pretrained, which saves time."""
    earlier_maps = model.feature_info.info[: -len(STRIDES)]
    if not earlier_maps:
        return
    # timm may flatten a name, so that `stages.0` is `stages_0`. HRNet names a stage that is no module.
    prefix = earlier_maps[-1]["module"].replace(".", "_") + "_"
    modules = [(path.replace(".", "_") + "_", module) for path, module in model.named_modules()]
    last = max((index for index, (path, _) in enumerate(modules) if path.startswith(prefix)), default=-1)
    for _, module in modules[: last + 1]:
        for weight in module.parameters(recurse=False):
            weight.requires_grad_(False)
