"""The second stage: HRNet-MSFA looks at each limb closely, and places its joints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mythpose.data.framing import CONTEXT, framing
from mythpose.inference.engines import Engine
from mythpose.models.outputs import HEATMAP_STRIDE, XY, keypoints_of
from thangka_data.augment.classic import Placement, placing, warp
from thangka_data.core.annotation import ABSENT, Annotation, box_areas
from thangka_data.core.schema import Schema
from thangka_data.imaging.images import Decoded

_LEAST_SCORE = 0.05  # fainter limbs are seldom real, and are left as they are
_CPU_BATCH, _GPU_BATCH = 32, 256
_DOUBT = 1.0  # how far the first stage may be out, in OKS sigmas
_NEAR = 3.0  # cells: with no first guess, the spread of the Gaussian round a map's peak
_LIMB_SHARE = 1 / 12  # of a painting's longer side: a face is seldom smaller


class _Seen(NamedTuple):
    """What the network made of the N crops of one image."""

    logs: np.ndarray  # (N, K, S, S) log-probabilities
    marks: np.ndarray  # (N, K, 2)
    cells: np.ndarray  # (N, 2, S): the x and y of the cells in the image


@dataclass(frozen=True)
class Refiner:
    engine: Engine
    schema: Schema
    imgsz: int  # of a crop

    @property
    def least_side(self) -> float:
        """Of a painting, for its crops to be sharp."""
        return self.imgsz / CONTEXT / _LIMB_SHARE

    def sharpened(self, images: Sequence[Decoded], found: Sequence[Annotation]) -> list[Annotation]:
        """Each heatmap is weighed by the first stage's guess, which settles which arm of a fan is meant."""
        rows = [_worth_refining(limbs) for limbs in found]
        seen = self._look(images, [limbs.boxes_xyxy[own] for limbs, own in zip(found, rows)])
        return list(map(self._sharpened, found, rows, seen))

    def within(self, images: Sequence[Decoded], given: Sequence[Annotation]) -> list[Annotation]:
        """The joints in each of the given boxes, with no first guess."""
        return list(map(self._within, given, self._look(images, [limbs.boxes_xyxy for limbs in given])))

    def _sharpened(self, found: Annotation, rows: np.ndarray, seen: _Seen) -> Annotation:
        keypoints, boxes = found.keypoints.copy(), found.boxes_xyxy.copy()
        crop, slot = np.nonzero(keypoints[rows, :, 2] > ABSENT)
        row = rows[crop]
        spreads = _DOUBT * self.schema.sigmas[slot] * np.sqrt(box_areas(boxes[row]) + 1)
        xy = _expected(seen.logs[crop, slot], seen.cells[crop], keypoints[row, slot, XY], spreads)
        keypoints[row, slot, XY] = xy.clip(0, np.array(found.size_wh) - 0.01)
        np.minimum.at(boxes[:, :2], row, keypoints[row, slot, XY])
        np.maximum.at(boxes[:, 2:], row, keypoints[row, slot, XY])
        return replace(found, keypoints=keypoints, boxes_xyxy=boxes)

    def _within(self, given: Annotation, seen: _Seen) -> Annotation:
        _, slots, side, _ = seen.logs.shape
        cells, logs = seen.cells.repeat(slots, 0), seen.logs.reshape(-1, side, side)
        peaks = np.unravel_index(logs.reshape(-1, side * side).argmax(1), (side, side))[::-1]
        near = np.take_along_axis(cells, np.stack(peaks, 1)[..., None], 2)[..., 0]
        xy = _expected(logs, cells, near, _NEAR * (cells[:, 0, 1] - cells[:, 0, 0])).reshape(seen.marks.shape)
        keypoints = keypoints_of(xy, seen.marks, self.schema.slots_of_part[given.classes])
        return Annotation(given.size_wh, given.boxes_xyxy, given.classes, keypoints, given.figures)

    def _look(self, images: Sequence[Decoded], boxes_xyxy: Sequence[np.ndarray]) -> list[_Seen]:
        """The crops of all the images share the network's batches."""
        canvas_wh, side = (self.imgsz, self.imgsz), self.imgsz // HEATMAP_STRIDE
        limbs = [(image, box) for image, boxes in zip(images, boxes_xyxy) for box in boxes]
        matrices = np.empty((len(limbs), 2, 3))
        logs = np.empty((len(limbs), len(self.schema.joints), side, side), np.float32)
        marks = np.empty((*logs.shape[:2], 2), np.float32)
        size = _CPU_BATCH if self.engine.backend in ("cpu", "onnx") else _GPU_BATCH
        for start in range(0, len(limbs), size):
            batch = slice(start, start + size)
            crops = np.empty((len(limbs[batch]), *canvas_wh, 3), np.uint8)
            for crop, matrix, (image, box) in zip(crops, matrices[batch], limbs[batch]):
                matrix[:] = placing(framing(box, image.full_wh, Placement(0)), image.full_wh, canvas_wh)
                warp(image.pixels, matrix * (image.factor, image.factor, 1), crop)
            logs[batch], marks[batch] = self.engine(crops)
        cells = (HEATMAP_STRIDE * (np.arange(side) + 0.5) - matrices[..., 2:]) / matrices[:, :1, :1]
        ends = np.cumsum([len(boxes) for boxes in boxes_xyxy], dtype=int)[:-1]
        return list(map(_Seen, *(np.split(array, ends) for array in (logs, marks, cells))))


def _worth_refining(found: Annotation) -> np.ndarray:
    sure = True if found.scores is None else found.scores >= _LEAST_SCORE
    return np.flatnonzero(sure & found.keypoints[..., 2].any(1))


def _expected(logs: np.ndarray, cells: np.ndarray, guesses: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """(J, 2): the mean of each (S, S) map, under a Gaussian round its guess."""
    priors = -(((cells - guesses[..., None]) / spreads[:, None, None]) ** 2) / 2  # (J, 2, S)
    logs = logs + priors[:, 0, None] + priors[:, 1, :, None]
    probabilities = np.exp(logs - logs.max((1, 2), keepdims=True))
    shares = np.stack([probabilities.sum(1), probabilities.sum(2)], 1)
    return (shares * cells).sum(2) / shares.sum(2)
