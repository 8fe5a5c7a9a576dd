"""Finding a model's file, and opening it in torch or ONNX Runtime."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np

from mythpose.models.outputs import padded_side
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.utils.files import StrPath
from thangka_data.utils.runs import newest_run

DEFAULT_RUN, REFINER_RUN = Path("runs/train"), Path("runs/refiner")
BEST, LAST = "best.safetensors", "last.safetensors"
STARTER, STARTER_REFINER = (
    Path(__file__).parents[1] / "weights" / f"{name}.safetensors" for name in ("starter", "refiner")
)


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


def weights_named(weights: StrPath | None) -> Path:
    """A file, "starter" or "refiner". By default, the best of the newest run in runs/, or else the starter."""
    if weights:
        return STARTER if weights == "starter" else STARTER_REFINER if weights == "refiner" else Path(weights)
    folder = newest_run(DEFAULT_RUN, BEST)
    return folder / BEST if folder else STARTER


def refiner_named(refine: StrPath | None, weights: Path) -> Path | None:
    """The bundled refiner follows the starter's conventions, so by default it follows only the starter."""
    if refine is None:
        return STARTER_REFINER if weights == STARTER else None
    return None if refine == "none" else weights_named("refiner" if refine == "starter" else refine)


def describe_models(weights: Path, refiner: Path | None) -> str:
    bundled = {STARTER: "the starter weights", STARTER_REFINER: "the bundled refiner"}
    return " and ".join(bundled.get(path, str(path)) for path in (weights, refiner) if path)


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx"


def open_engine(path: Path, device: str | None, imgsz: int | None) -> tuple[Engine, Schema, int, bool]:
    """The engine, its schema, the size that it sees, and whether it is HRNet-MSFA. ONNX needs no torch."""
    if is_onnx(path):
        from mythpose.inference.onnx_engine import load_onnx

        return load_onnx(path, device, imgsz)
    from mythpose.inference.torch_engine import TorchEngine
    from mythpose.models.checkpoints import load_checkpoint
    from mythpose.models.hrnet import HrnetMsfa
    from thangka_torch.devices import choose_device

    model, stored = load_checkpoint(path)
    side, on_crops = imgsz or stored["imgsz"], isinstance(model, HrnetMsfa)
    if side not in range(32, 4097):
        raise ThangkaError(f"a model cannot see {side!r} px; give a size from 32 to 4096")
    return TorchEngine(model, choose_device(device)), model.schema, padded_side(side) if on_crops else side, on_crops
