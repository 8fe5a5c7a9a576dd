"""The one annotation type, and the rules for moving it.

Coordinates are float pixels of the upright image. (0, 0) is the top-left corner of the first pixel, so an image
spans [0, W] × [0, H] and the centre of pixel (i, j) is (j + 0.5, i + 0.5).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thangka_data.core.schema import NORMAL, Schema

ABSENT, HIDDEN, VISIBLE = 0, 1, 2
LEAST_SIDE = 1.0
LimbRow = tuple[Any, ...]  # class, figure, x1, y1, x2, y2. On a dozen limbs, plain Python is faster than NumPy


@dataclass(frozen=True)
class Annotation:
    """The N limbs of one image, as parallel arrays. K is the schema's number of joint slots."""

    size_wh: tuple[int, int]
    boxes_xyxy: np.ndarray  # (N, 4)
    classes: np.ndarray  # (N,) part ids
    keypoints: np.ndarray  # (N, K, 3): x, y, v; all zero where v is ABSENT
    figures: np.ndarray  # (N,) limbs of one figure share a number
    ignore_xyxy: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))  # (M, 4)
    scores: np.ndarray | None = None  # (N,), on predictions
    unlabelled_parts: frozenset[int] = frozenset()  # the image may show more of these than it lists
    unlabelled_joints: frozenset[int] = frozenset()  # ABSENT in these slots means "not known"
    tags: tuple[str, ...] = ()  # of the painting, sorted: the image flags that are ticked in its Labelme file

    def __post_init__(self) -> None:
        count = len(self.classes)
        if (
            self.boxes_xyxy.shape != (count, 4)
            or self.keypoints.shape[::2] != (count, 3)
            or self.figures.shape != (count,)
            or self.ignore_xyxy.shape[1:] != (4,)
            or (self.scores is not None and self.scores.shape != (count,))
        ):
            raise ValueError("the arrays of an Annotation must describe the same limbs")

    def __len__(self) -> int:
        return len(self.classes)

    def select(self, index: np.ndarray) -> "Annotation":
        return replace(
            self,
            boxes_xyxy=self.boxes_xyxy[index],
            classes=self.classes[index],
            keypoints=self.keypoints[index],
            figures=self.figures[index],
            scores=None if self.scores is None else self.scores[index],
        )

    def resized(self, size_wh: tuple[int, int]) -> "Annotation":
        scale = np.divide(size_wh, self.size_wh)
        return replace(
            self,
            size_wh=size_wh,
            boxes_xyxy=self.boxes_xyxy * np.tile(scale, 2),
            keypoints=self.keypoints * [*scale, 1],
            ignore_xyxy=self.ignore_xyxy * np.tile(scale, 2),
        )

    def hiding(self, covered: np.ndarray) -> "Annotation":
        """Mark the joints under the (N, K) mask `covered` as hidden. They keep their place."""
        keypoints = self.keypoints.copy()
        keypoints[covered & (keypoints[..., 2] == VISIBLE), 2] = HIDDEN
        return replace(self, keypoints=keypoints)

    def clipped(self, window_xyxy: Sequence[float] | None = None, least_share: float = 0.0) -> "Annotation":
        """Cut to a window, by default the canvas. Joints outside it become absent.

        A limb with no more than `least_share` of its box left turns into an ignore region: too little to learn a
        limb from, and still no background.
        """
        window = np.array([0, 0, *self.size_wh] if window_xyxy is None else window_xyxy, float)
        low, high = np.tile(window[:2], 2), np.tile(window[2:], 2)
        boxes = self.boxes_xyxy.clip(low, high)
        keep = _is_box(boxes) & (box_areas(boxes) > least_share * box_areas(self.boxes_xyxy))
        ignore = np.concatenate([self.ignore_xyxy.clip(low, high), boxes[~keep]])
        keypoints = self.keypoints * ((self.keypoints[..., 2] > ABSENT) & contains(window, self.keypoints))[..., None]
        result = replace(self, boxes_xyxy=boxes, keypoints=keypoints, ignore_xyxy=ignore[_is_box(ignore)])
        return result if keep.all() else result.select(keep)

    def central_figure(self, schema: Schema) -> int | None:
        """The figure whose torso is largest and nearest to the middle; failing torsos, likewise by any limb."""
        return _central_figure(self._rows(), self.size_wh, schema) if len(self) else None

    def figure_kinds(self, schema: Schema) -> dict[int, str]:
        return _figure_kinds(self._rows(), schema)

    def kind(self, schema: Schema) -> str:
        """An image is of its central figure's kind."""
        return image_kind(self._rows(), self.size_wh, schema)

    def _rows(self) -> list[LimbRow]:
        limbs = zip(self.classes.tolist(), self.figures.tolist(), self.boxes_xyxy.tolist())
        return [(part, figure, *box) for part, figure, box in limbs]


def image_kind(limbs: list[LimbRow], size_wh: tuple[int, int], schema: Schema) -> str:
    kinds = _figure_kinds(limbs, schema)
    if len(set(kinds.values())) <= 1:
        return next(iter(kinds.values()), NORMAL)
    return kinds[_central_figure(limbs, size_wh, schema)]


def _figure_kinds(limbs: list[LimbRow], schema: Schema) -> dict[int, str]:
    parts: dict[int, list[int]] = {}
    for limb in limbs:
        parts.setdefault(limb[1], []).append(limb[0])
    return {figure: schema.kind_of(classes) for figure, classes in parts.items()}


def _central_figure(limbs: list[LimbRow], size_wh: tuple[int, int], schema: Schema) -> int:
    def prominence(limb: LimbRow) -> float:
        _, _, x1, y1, x2, y2 = limb
        off_centre = math.hypot((x1 + x2) / size_wh[0] - 1, (y1 + y2) / size_wh[1] - 1) / 2
        return math.sqrt(abs((x2 - x1) * (y2 - y1))) * (1 - off_centre)

    bodies = schema.with_role("body")
    return int(max([limb for limb in limbs if limb[0] in bodies] or limbs, key=prominence)[1])


def merge(annotations: Sequence[Annotation]) -> Annotation:
    """Join annotations of one canvas. Their figures stay distinct, and the tags are those of the first."""
    figures, taken = [], 0
    for annotation in annotations:
        numbers, renumbered = np.unique(annotation.figures, return_inverse=True)
        figures.append(renumbered + taken)
        taken += len(numbers)
    return Annotation(
        annotations[0].size_wh,
        np.concatenate([a.boxes_xyxy for a in annotations]),
        np.concatenate([a.classes for a in annotations]),
        np.concatenate([a.keypoints for a in annotations]),
        np.concatenate(figures),
        np.concatenate([a.ignore_xyxy for a in annotations]),
        unlabelled_parts=frozenset().union(*(a.unlabelled_parts for a in annotations)),
        unlabelled_joints=frozenset().union(*(a.unlabelled_joints for a in annotations)),
        tags=annotations[0].tags,
    )


def box_areas(boxes_xyxy: np.ndarray) -> np.ndarray:
    return (boxes_xyxy[..., 2] - boxes_xyxy[..., 0]) * (boxes_xyxy[..., 3] - boxes_xyxy[..., 1])


def box_centres(boxes_xyxy: np.ndarray) -> np.ndarray:
    return (boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2


def intersections(first_xyxy: np.ndarray, second_xyxy: np.ndarray) -> np.ndarray:
    """(N, M) areas shared by two lists of boxes."""
    low = np.maximum(first_xyxy[:, None, :2], second_xyxy[None, :, :2])
    high = np.minimum(first_xyxy[:, None, 2:], second_xyxy[None, :, 2:])
    return np.maximum(high - low, 0).prod(-1)


def covered_shares(boxes_xyxy: np.ndarray, regions_xyxy: np.ndarray) -> np.ndarray:
    """(N,) how much of each box lies in the union of the regions, from 0 to 1."""
    xs, ys = np.unique(regions_xyxy[:, ::2]), np.unique(regions_xyxy[:, 1::2])  # their edges make a grid
    columns = (regions_xyxy[:, :1] <= xs[:-1]) & (xs[1:] <= regions_xyxy[:, 2:3])
    rows = (regions_xyxy[:, 1:2] <= ys[:-1]) & (ys[1:] <= regions_xyxy[:, 3:])
    covered = rows.T @ columns
    widths = np.diff(xs.clip(boxes_xyxy[:, :1], boxes_xyxy[:, 2:3]))
    heights = np.diff(ys.clip(boxes_xyxy[:, 1:2], boxes_xyxy[:, 3:]))
    return ((heights @ covered) * widths).sum(1) / np.maximum(box_areas(boxes_xyxy), 1e-12)


def box_ious(first_xyxy: np.ndarray, second_xyxy: np.ndarray) -> np.ndarray:
    shared = intersections(first_xyxy, second_xyxy)
    return shared / np.maximum(box_areas(first_xyxy)[:, None] + box_areas(second_xyxy) - shared, 1e-12)


def contains(box_xyxy: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.asarray(((points[..., :2] >= box_xyxy[..., :2]) & (points[..., :2] <= box_xyxy[..., 2:])).all(-1))


def _is_box(boxes_xyxy: np.ndarray) -> np.ndarray:
    return (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2] >= LEAST_SIDE).all(1)
