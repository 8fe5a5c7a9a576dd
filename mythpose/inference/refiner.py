"""The second stage: HRNet-MSFA looks at each limb closely, and places its joints."""

from dataclasses import dataclass, replace

import numpy as np

from mythpose.inference.engines import Engine
from mythpose.models.outputs import HEATMAP_STRIDE, XY, keypoints_of
from thangka_data.augment.classic import Placement, placing, warp
from thangka_data.core.annotation import ABSENT, Annotation, box_areas
from thangka_data.core.schema import Schema
from thangka_data.imaging.images import Decoded

_CONTEXT = 1.5  # a crop's side over its box's longer side
_LEAST_SCORE = 0.05  # fainter limbs are seldom real, and are left as they are
_BATCH = 32
_DOUBT = 1.0  # how far the first stage may be out, in OKS sigmas
_NEAR = 3.0  # cells: with no first guess, the spread of the Gaussian round a map's peak
_LIMB_SHARE = 1 / 12  # of a painting's longer side: a face is seldom smaller


def crop_side(boxes_xyxy: np.ndarray) -> np.ndarray:
    return _CONTEXT * (boxes_xyxy[..., 2:] - boxes_xyxy[..., :2]).max(-1).clip(1)


def framing(
    box_xyxy: np.ndarray, size_wh: tuple[int, int], jitter: Placement, shift: np.ndarray | float = 0
) -> Placement:
    """The placement that fills a square canvas with one limb. `shift` is in crop sides."""
    side = float(crop_side(box_xyxy))
    x, y = (((box_xyxy[:2] + box_xyxy[2:]) / 2 + side * shift) / size_wh).tolist()
    return replace(jitter, zoom=jitter.zoom * max(size_wh) / side, focus=(x, y))


@dataclass(frozen=True)
class Refiner:
    engine: Engine
    schema: Schema
    imgsz: int  # of a crop

    @property
    def least_side(self) -> float:
        """Of a painting, for its crops to be sharp."""
        return self.imgsz / _CONTEXT / _LIMB_SHARE

    def sharpened(self, image: Decoded, found: Annotation) -> Annotation:
        """Each heatmap is weighed by the first stage's guess, which settles which arm of a fan is meant."""
        keypoints, boxes = found.keypoints.copy(), found.boxes_xyxy.copy()
        sure = np.ones(len(found), bool) if found.scores is None else found.scores >= _LEAST_SCORE
        rows = np.flatnonzero(sure & keypoints[..., 2].any(1))
        for batch in _batches(rows):
            logs, _, cells = self._look(image, boxes[batch])
            limb, slot = np.nonzero(keypoints[batch, :, 2] > ABSENT)
            row = batch[limb]
            spreads = _DOUBT * self.schema.sigmas[slot] * np.sqrt(box_areas(boxes[row]) + 1)
            xy = _expected(logs[limb, slot], cells[limb], keypoints[row, slot, XY], spreads)
            keypoints[row, slot, XY] = xy.clip(0, np.array(found.size_wh) - 0.01)
            np.minimum.at(boxes[:, :2], row, keypoints[row, slot, XY])
            np.maximum.at(boxes[:, 2:], row, keypoints[row, slot, XY])
        return replace(found, keypoints=keypoints, boxes_xyxy=boxes)

    def within(self, image: Decoded, given: Annotation) -> Annotation:
        """The joints in each of the given boxes, with no first guess."""
        keypoints = np.zeros_like(given.keypoints)
        for batch in _batches(np.arange(len(given))):
            logs, marks, cells = self._look(image, given.boxes_xyxy[batch])
            cells, logs = cells.repeat(logs.shape[1], 0), logs.reshape(-1, *logs.shape[2:])
            peaks = np.unravel_index(logs.reshape(len(logs), -1).argmax(1), logs.shape[1:])[::-1]
            near = np.take_along_axis(cells, np.stack(peaks, 1)[..., None], 2)[..., 0]
            xy = _expected(logs, cells, near, _NEAR * (cells[:, 0, 1] - cells[:, 0, 0])).reshape(marks.shape)
            keypoints[batch] = keypoints_of(xy, marks, self.schema.slots_of_part[given.classes[batch]])
        return Annotation(given.size_wh, given.boxes_xyxy, given.classes, keypoints, given.figures)

    def _look(self, image: Decoded, boxes_xyxy: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(N, K, S, S) log-probabilities, (N, K, 2) marks, and (N, 2, S): the x and y of the cells in the image."""
        canvas_wh, size = (self.imgsz, self.imgsz), image.full_wh
        matrices = np.array([placing(framing(box, size, Placement(0)), size, canvas_wh) for box in boxes_xyxy])
        crops = np.empty((len(matrices), *canvas_wh, 3), np.uint8)
        for crop, matrix in zip(crops, matrices):
            warp(image.pixels, matrix * (image.factor, image.factor, 1), crop)
        logs, marks = self.engine(crops)
        line = HEATMAP_STRIDE * (np.arange(logs.shape[2]) + 0.5)
        return logs, marks, (line - matrices[..., 2:]) / matrices[:, :1, :1]


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)]


def _expected(logs: np.ndarray, cells: np.ndarray, guesses: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """(J, 2): the mean of each (S, S) map, under a Gaussian round its guess."""
    priors = -(((cells - guesses[..., None]) / spreads[:, None, None]) ** 2) / 2  # (J, 2, S)
    logs = logs + priors[:, 0, None] + priors[:, 1, :, None]
    chances = np.exp(logs - logs.max((1, 2), keepdims=True))
    shares = np.stack([chances.sum(1), chances.sum(2)], 1)
    return (shares * cells).sum(2) / shares.sum(2)
