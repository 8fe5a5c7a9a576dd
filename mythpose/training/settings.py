"""What a training run is asked for, and what it picks where it is not told."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from mythpose.data.framing import closeup_side
from mythpose.models.families import Design, design_from
from mythpose.models.hrnet import HrnetArchitecture
from mythpose.models.model import Architecture
from mythpose.models.outputs import padded_side

_FIRST_SCALE, _GROWING = 0.55, 0.8  # images reach their full size at this share of the run
_SIZES = 4
_WORTH_GROWING = 200_000  # images in a run on a GPU, where each new size first costs some seconds
_IMAGES_A_GPU_MINUTE = 50_000
_LEAST_STEPS_AN_EPOCH = 32
GPU_BYTES_A_PIXEL = 800  # of a square batch. A step takes half of that, and decoded images a third


@dataclass(frozen=True)
class TrainSettings:
    architecture: Design = Architecture()  # noqa: RUF009
    changes: dict[str, Any] = field(default_factory=dict)  # to the architecture of the first weights, by field
    preset: str = "default"
    imgsz: int = 0  # 0: as suits the device
    batch: int = 0  # for each process
    epochs: int | None = None
    minutes: float | None = None
    patience: int | None = None  # validations without a better score
    literal: bool = False  # the losses, canvas, robes and weights are the paper's; false in its preset's older runs
    classic: bool = True
    effects: tuple[str, ...] = ()  # the painted ones that are on without being asked for
    seed: int = 0
    fine_tuning: bool = False  # the run starts from a checkpoint
    structure: tuple[str, ...] = ()  # the terms of the structural loss
    growing: bool = True  # a run from random weights starts on smaller images
    lr: float | None = None  # the highest learning rate; by default, as suits the optimiser, batch and start
    optimiser: str = ""  # adam or muon; by default, as suits the model and the preset

    @property
    def on_crops(self) -> bool:
        return isinstance(self.architecture, HrnetArchitecture)

    @property
    def on_closeups(self) -> bool:
        return isinstance(self.architecture, Architecture) and self.architecture.closeups

    def scale_at(self, share_used: float) -> float:
        """Early steps learn as well from smaller images, and cost less. This is the share of the full size."""
        at_full_size = self.preset == "paper" or self.fine_tuning or self.on_crops or not self.growing
        first = 1.0 if at_full_size else _FIRST_SCALE
        return min(1.0, first + (1 - first) * round(_SIZES * share_used / _GROWING) / _SIZES)

    def mean_cost(self, share_used: float) -> float:
        """Of the steps still to come, in steps as they are now."""
        costs = [0.25 + self.scale_at(share_used + (1 - share_used) * part / 20) ** 2 for part in range(21)]
        return sum(costs) / len(costs) / costs[0]

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "TrainSettings":
        return replace(cls(**stored), architecture=design_from(stored["architecture"]))


@dataclass(frozen=True)
class _Defaults:
    imgsz: int
    batch: int
    images_seen: int  # decides the epochs, within these bounds
    epochs: tuple[int, int]


_ON_CPU = _Defaults(320, 8, 32_000, (5, 600))
_ON_GPU = _Defaults(640, 16, 300_000, (30, 1500))
_PAPER = _Defaults(640, 32, 0, (300, 300))
_CROPS_ON_CPU = _Defaults(128, 32, 8_000, (2, 300))
_CROPS_ON_GPU = _Defaults(128, 64, 100_000, (20, 1500))
_CROPS_PAPER = _Defaults(256, 32, 0, (100, 100))


def resolved(settings: TrainSettings, device: torch.device, images: int) -> TrainSettings:
    """The length is counted in steps unless `minutes` is given, so that a seed gives the same run again."""
    paper, crops = settings.preset == "paper", settings.on_crops
    if paper:
        defaults = _CROPS_PAPER if crops else _PAPER
    elif device.type == "cpu":
        defaults = _CROPS_ON_CPU if crops else _ON_CPU
    else:
        defaults = _CROPS_ON_GPU if crops else _ON_GPU
    imgsz = settings.imgsz or defaults.imgsz
    seen = defaults.images_seen
    if settings.fine_tuning:  # a quarter of the work, whatever the size
        side = closeup_side(imgsz) if settings.on_closeups else imgsz
        seen = round(seen / 4 * min(1, defaults.imgsz / side) ** 2)
    epochs = min(max(seen // images, defaults.epochs[0]), defaults.epochs[1])
    settings = replace(
        settings,
        imgsz=padded_side(imgsz) if crops else imgsz,
        optimiser=settings.optimiser or ("adam" if paper or crops else "muon"),
        epochs=settings.epochs or (None if settings.minutes else epochs),
    )
    if settings.batch == 0:
        on_cuda = defaults is _ON_GPU and device.type == "cuda"
        settings = replace(settings, batch=_cuda_batch(settings, device, images) if on_cuda else defaults.batch)
    if device.type == "cuda":
        length = min((settings.epochs or math.inf) * images, (settings.minutes or math.inf) * _IMAGES_A_GPU_MINUTE)
        settings = replace(settings, growing=settings.growing and length >= _WORTH_GROWING)
    return settings


def _cuda_batch(settings: TrainSettings, device: torch.device, images: int) -> int:
    """A small network fills a GPU only in large batches. They must fit, and leave an epoch enough steps."""
    backbone = settings.architecture.backbone
    if backbone and not backbone.startswith("mobilenet"):
        return _ON_GPU.batch
    processes = torch.distributed.get_world_size() if torch.distributed.is_initialized() else 1
    fitting = torch.cuda.mem_get_info(device)[0] / (GPU_BYTES_A_PIXEL * settings.imgsz**2)
    most = min(fitting, images / processes / _LEAST_STEPS_AN_EPOCH)
    return next((batch for batch in (64, 32) if batch <= most), _ON_GPU.batch)
