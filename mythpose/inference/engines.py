"""Opening a model's file in torch or ONNX Runtime."""

from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from mythpose.models.outputs import padded_side
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError


class Engine(Protocol):
    @property
    def backend(self) -> str:
        """onnx, or the type of torch's device."""

    @property
    def square(self) -> bool:
        """It wants every image on one square canvas."""

    def __call__(self, batch: np.ndarray, least_score: float = 0.0) -> list[Any]:
        """From (B, H, W, 3) bytes to a network's decoded outputs, each with an entry for each image.

        Anchors that score under `least_score` for every part may be left out.
        """


def batch_size(engine: Engine) -> int:
    """Of whole paintings."""
    return {"onnx": 1, "cpu": 4}.get(engine.backend, 16)


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


class Opened(NamedTuple):
    engine: Engine
    schema: Schema
    imgsz: int
    on_crops: bool  # it is HRNet-MSFA
    looks: int = 1  # by default


def open_engine(path: Path, device: str | None, imgsz: int | None) -> Opened:
    """ONNX needs no torch."""
    if is_onnx(path):
        from mythpose.inference.onnx_engine import load_onnx

        return Opened(*load_onnx(path, device, imgsz))
    from mythpose.inference.torch_engine import TorchEngine
    from mythpose.models.checkpoints import load_checkpoint
    from mythpose.models.hrnet import HrnetMsfa
    from thangka_torch.devices import choose_device

    model, stored = load_checkpoint(path)
    side, on_crops = imgsz or stored["imgsz"], isinstance(model, HrnetMsfa)
    if side not in range(32, 4097):
        raise ThangkaError(f"a model cannot see {side!r} px; give a size from 32 to 4096")
    engine = TorchEngine(model, choose_device(device))
    looks = stored.get("looks", model.architecture.looks)
    return Opened(engine, model.schema, padded_side(side) if on_crops else side, on_crops, looks)
