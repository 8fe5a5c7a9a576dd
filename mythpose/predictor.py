"""Finding the limbs in one image."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from mythpose.decoding import limbs_of
from mythpose.outputs import padded_side
from thangka_data.annotation import Annotation
from thangka_data.errors import ThangkaError
from thangka_data.files import StrPath
from thangka_data.images import Decoded, read_reduced, size_of
from thangka_data.masking import GREY
from thangka_data.runs import newest_run
from thangka_data.schema import Schema

DEFAULT_RUN, BEST, LAST = Path("runs/train"), "best.safetensors", "last.safetensors"
STARTER = Path(__file__).with_name("starter.safetensors")
DEFAULT_CONF = 0.25
Engine = Callable[[np.ndarray], list[np.ndarray]]  # (H, W, 3) bytes to boxes, part probabilities and joints


def weights_named(weights: StrPath | None) -> Path:
    """A file; or "starter"; or, by default, the best of the newest run in runs/, and the starter if there is none."""
    if weights:
        return STARTER if weights == "starter" else Path(weights)
    folder = newest_run(DEFAULT_RUN, BEST)
    return folder / BEST if folder else STARTER


def spoken_name(weights: Path) -> str:
    return "the starter weights" if weights == STARTER else str(weights)


def padded(pixels: np.ndarray, canvas_wh: tuple[int, int] | None = None) -> tuple[np.ndarray, tuple[int, int]]:
    """The image in the middle of a grey canvas, by default the least that the network takes; and its corner there."""
    width, height = size_of(pixels)
    across, down = np.subtract(canvas_wh or (padded_side(width), padded_side(height)), (width, height)).tolist()
    left, top = across // 2, down // 2
    canvas = cv2.copyMakeBorder(pixels, top, down - top, left, across - left, cv2.BORDER_CONSTANT, value=(GREY,) * 3)
    return canvas, (left, top)


@dataclass(frozen=True)
class Predictor:
    """`Predictor.load("best.safetensors")("painting.jpg")` gives an `Annotation` with scores."""

    engine: Engine
    schema: Schema
    imgsz: int
    square: bool = False  # an exported model takes one size only

    @classmethod
    def load(cls, weights: StrPath | None = None, device: str | None = None, imgsz: int | None = None) -> "Predictor":
        """From a checkpoint, or from an ONNX file that `export` wrote, which needs no torch."""
        path = weights_named(weights)
        if path.suffix.lower() == ".onnx":
            from mythpose.onnx_engine import load_onnx

            return cls(*load_onnx(path, device, imgsz), square=True)
        from mythpose.checkpoints import load_checkpoint
        from mythpose.devices import choose_device
        from mythpose.torch_engine import TorchEngine

        model, stored = load_checkpoint(path)
        return cls(TorchEngine(model, choose_device(device)), model.schema, imgsz or stored["imgsz"])

    def __call__(self, image: StrPath | np.ndarray | Decoded, conf: float = DEFAULT_CONF) -> Annotation:
        """An array is upright (H, W, 3) RGB bytes."""
        if isinstance(image, np.ndarray):
            if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
                raise ThangkaError(f"an image must be (H, W, 3) RGB bytes, not {image.shape} {image.dtype}")
            image = Decoded(image, 1, size_of(image))
        elif not isinstance(image, Decoded):
            image = read_reduced(image, self.imgsz)
        pixels = image.fitted(self.imgsz)
        canvas, (left, top) = padded(pixels, (self.imgsz, self.imgsz) if self.square else None)
        boxes, chances, joints = self.engine(canvas)
        found = limbs_of(boxes, chances, joints, size_of(pixels), self.schema, conf)
        keypoints = found.keypoints - (left, top, 0)
        keypoints[..., :2] = keypoints[..., :2].clip(0, np.array(found.size_wh) - 0.01)
        found = replace(found, boxes_xyxy=found.boxes_xyxy - (left, top, left, top), keypoints=keypoints)
        return replace(found.resized(image.full_wh).clipped(), ignore_xyxy=np.zeros((0, 4)))
