"""Finding the limbs in one image."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from mythpose.inference.decoding import limbs_of
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.engines import Engine, open_engine, refiner_named, weights_named
from mythpose.inference.refiner import Refiner
from mythpose.models.outputs import padded_side
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import Decoded, read_reduced, size_of
from thangka_data.imaging.masking import GREY
from thangka_data.utils.files import StrPath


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
    refiner: Refiner | None = None

    @classmethod
    def load(
        cls,
        weights: StrPath | None = None,
        device: str | None = None,
        imgsz: int | None = None,
        refine: StrPath | None = None,
    ) -> "Predictor":
        """From checkpoints, or from ONNX files that `export` wrote, which need no torch."""
        model = load_model(weights, device, imgsz, refine)
        if isinstance(model, Refiner):
            raise ThangkaError(f"{weights}: is HRNet-MSFA, which finds no limbs by itself; give it as --refine")
        return model

    @property
    def least_side(self) -> float:
        """An image need not be decoded larger."""
        return max(self.imgsz, self.refiner.least_side if self.refiner else 0)

    def __call__(self, image: StrPath | np.ndarray | Decoded, conf: float = DEFAULT_CONF) -> Annotation:
        """An array is upright (H, W, 3) RGB bytes."""
        if isinstance(image, np.ndarray):
            if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
                raise ThangkaError(f"an image must be (H, W, 3) RGB bytes, not {image.shape} {image.dtype}")
            image = Decoded(image, 1, size_of(image))
        elif not isinstance(image, Decoded):
            image = read_reduced(image, self.least_side)
        pixels = image.fitted(self.imgsz)
        canvas, (left, top) = padded(pixels, (self.imgsz, self.imgsz) if self.engine.square else None)
        (boxes,), (chances,), (joints,) = self.engine(canvas[None])
        found = limbs_of(boxes, chances, joints, size_of(pixels), self.schema, conf)
        keypoints = found.keypoints - (left, top, 0)
        keypoints[..., :2] = keypoints[..., :2].clip(0, np.array(found.size_wh) - 0.01)
        found = replace(found, boxes_xyxy=found.boxes_xyxy - (left, top, left, top), keypoints=keypoints)
        found = replace(found.resized(image.full_wh).clipped(), ignore_xyxy=np.zeros((0, 4)))
        return self.refiner.sharpened(image, found) if self.refiner else found


def load_model(
    weights: StrPath | None = None, device: str | None = None, imgsz: int | None = None, refine: StrPath | None = None
) -> Predictor | Refiner:
    """Whichever kind `weights` holds."""
    path = weights_named(weights)
    engine, schema, side, on_crops = open_engine(path, device, imgsz)
    second = refiner_named(refine, path)
    if second is None:
        return (Refiner if on_crops else Predictor)(engine, schema, side)
    if on_crops:
        raise ThangkaError(f"{path}: is HRNet-MSFA, which finds no limbs to refine; give MythPose as --weights")
    refiner = load_model(second, device, refine="none")
    if not isinstance(refiner, Refiner):
        raise ThangkaError(f"{second}: is no refiner; train one with `thangka train --model hrnet-msfa`")
    if not schema.same_layout(refiner.schema):
        raise ThangkaError(f"{second}: has other parts or joints than {path}; train both on one schema")
    return Predictor(engine, schema, side, refiner)
