"""What a training run is asked for, and what it picks where it is not told."""

from dataclasses import dataclass, replace
from typing import Any

from mythpose.network.model import Architecture

_FIRST_SCALE, _GROWING = 0.55, 0.8  # images reach their full size at this share of the run


@dataclass(frozen=True)
class TrainSettings:
    architecture: Architecture = Architecture()  # noqa: RUF009
    preset: str = "default"
    imgsz: int = 0  # 0: as suits the device
    batch: int = 0  # for each process
    epochs: int | None = None
    minutes: float | None = None
    patience: int | None = None  # validations without a better score
    classic: bool = True
    seed: int = 0
    fine_tuning: bool = False  # the run starts from a checkpoint

    def scale_at(self, share_used: float) -> float:
        """Early steps learn as well from smaller images, and cost less. This is the share of the full size."""
        first = 1.0 if self.preset == "paper" or self.fine_tuning else _FIRST_SCALE
        return min(1.0, first + (1 - first) * share_used / _GROWING)

    def mean_cost(self, share_used: float) -> float:
        """Of the steps still to come, in steps as they are now."""
        costs = [0.25 + self.scale_at(share_used + (1 - share_used) * part / 20) ** 2 for part in range(21)]
        return sum(costs) / len(costs) / costs[0]

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> "TrainSettings":
        return replace(cls(**stored), architecture=Architecture(**stored["architecture"]))


@dataclass(frozen=True)
class _Defaults:
    imgsz: int
    batch: int
    images_seen: int  # decides the epochs, within these bounds
    epochs: tuple[int, int]


_ON_CPU = _Defaults(320, 8, 32_000, (5, 600))
_ON_GPU = _Defaults(640, 16, 300_000, (30, 1500))
_PAPER = _Defaults(640, 32, 0, (300, 300))


def resolved(settings: TrainSettings, device_type: str, images: int) -> TrainSettings:
    """The length is counted in steps unless `minutes` is given, so that a seed gives the same run again."""
    defaults = _PAPER if settings.preset == "paper" else _ON_CPU if device_type == "cpu" else _ON_GPU
    seen = defaults.images_seen // (4 if settings.fine_tuning else 1)
    epochs = min(max(seen // images, defaults.epochs[0]), defaults.epochs[1])
    return replace(
        settings,
        imgsz=settings.imgsz or defaults.imgsz,
        batch=settings.batch or defaults.batch,
        epochs=settings.epochs or (None if settings.minutes else epochs),
    )
