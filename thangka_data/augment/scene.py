"""Keeping labels true while a user's own transforms move the pixels.

Other libraries drop, repeat and misplace labels in ways of their own. So each of their steps is asked only where
it takes some points, and the labels follow by our rules.
"""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from thangka_data.augment.classic import LEAST_SHARE_IN_VIEW
from thangka_data.core.annotation import ABSENT, Annotation
from thangka_data.core.geometry import is_mirror, mirrored_names, transformed
from thangka_data.core.schema import Schema

CANVAS_CENTRE = 0  # its index among a scene's points
_AFFINE_TOLERANCE = 0.05  # pixels: above the rounding of float32
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)
_SQUARE = _CIRCLE / np.abs(_CIRCLE).max(1, keepdims=True)
_MOST_FOLDED = 0.005  # of the canvas: noisy warps fold a few single pixels
_STRIDE = 4  # of the first, coarse search in a remapping


@dataclass(frozen=True)
class Scene:
    """All that moves with an image. Each of `robes` is a record of provenance, with a (P, 2) `polygon`."""

    annotation: Annotation
    schema: Schema
    robes: list[dict[str, Any]] = field(default_factory=list)

    def points(self) -> np.ndarray:
        """(P, 2) points whose new places tell how everything moves."""
        return np.concatenate([group.reshape(-1, 2) for group in self._point_groups()])

    def _point_groups(self) -> list[np.ndarray]:
        labels = self.annotation
        return [
            _outlines(np.array([[0, 0, *labels.size_wh]]), np.vstack([(0, 0), _SQUARE])),
            labels.keypoints[..., :2],
            _outlines(labels.boxes_xyxy, _CIRCLE),
            _outlines(labels.ignore_xyxy, _SQUARE),
            *(robe["polygon"] for robe in self.robes),
        ]

    def moved(self, new_points: np.ndarray, size_wh: tuple[int, int]) -> "Scene":
        """The scene on a canvas of this size, where `points()` have gone to `new_points`."""
        groups = self._point_groups()
        ends = np.cumsum([group.size // 2 for group in groups])
        new_groups = [part.reshape(group.shape) for part, group in zip(np.split(new_points, ends[:-1]), groups)]
        _, joints, limb_outlines, ignore_outlines, *polygons = new_groups
        matrix, is_exact = _fit_affine(self.points(), new_points)
        if is_exact:
            labels = transformed(self.annotation, matrix, size_wh, self.schema)
        else:
            labels = _warped(self.annotation, joints, limb_outlines, ignore_outlines, size_wh)
            if is_mirror(matrix):
                labels = mirrored_names(labels, self.schema)
        # A joint on the edge must stay on the canvas.
        labels = replace(labels, boxes_xyxy=labels.boxes_xyxy.round(3), keypoints=labels.keypoints.round(3))
        robes = [robe | {"polygon": polygon} for robe, polygon in zip(self.robes, polygons)]
        return Scene(labels.clipped(least_share=LEAST_SHARE_IN_VIEW), self.schema, robes)

    def hiding(self, covered: np.ndarray) -> "Scene":
        """With the joints under the (N, K) mask hidden."""
        return replace(self, annotation=self.annotation.hiding(covered))


def _outlines(boxes_xyxy: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """(N, P, 2): a shape that spans -1 to 1, stretched to each box."""
    low, high = boxes_xyxy[:, None, :2], boxes_xyxy[:, None, 2:]
    return low + (high - low) * (shape + 1) / 2


def _bounds(points: np.ndarray) -> np.ndarray:
    return np.hstack([points.min(1), points.max(1)])


def _fit_affine(points: np.ndarray, new_points: np.ndarray) -> tuple[np.ndarray, bool]:
    """The nearest 2×3 matrix, and whether it is the whole story."""
    homogeneous = np.column_stack([points, np.ones(len(points))])
    matrix = np.linalg.lstsq(homogeneous, new_points)[0].T
    return matrix, bool(np.abs(homogeneous @ matrix.T - new_points).max() < _AFFINE_TOLERANCE)


def _warped(
    labels: Annotation,
    joints: np.ndarray,
    limb_outlines: np.ndarray,
    ignore_outlines: np.ndarray,
    size_wh: tuple[int, int],
) -> Annotation:
    """A limb's new box holds its joints and the ellipse that lay inside its old box."""
    visibility = labels.keypoints[..., 2:]
    placed = visibility > ABSENT
    held = np.concatenate([limb_outlines, np.where(placed, joints, limb_outlines[:, :1])], 1)
    keypoints = np.concatenate([joints * placed, visibility], -1)
    return replace(
        labels, size_wh=size_wh, boxes_xyxy=_bounds(held), keypoints=keypoints, ignore_xyxy=_bounds(ignore_outlines)
    )


def follow_remap(points: np.ndarray, map_x: np.ndarray, map_y: np.ndarray) -> np.ndarray:
    """Where `cv2.remap` takes (P, 2) points. Its maps run the other way: they give each new pixel's source."""
    from scipy.spatial import KDTree

    last = np.array(map_x.shape[::-1]) - 1
    wanted = points - 0.5  # OpenCV counts from the centre of the first pixel
    coarse = np.stack([map_x[::_STRIDE, ::_STRIDE], map_y[::_STRIDE, ::_STRIDE]], -1)
    nearest = KDTree(coarse.reshape(-1, 2), balanced_tree=False).query(wanted)[1]
    rows, columns = np.unravel_index(nearest, coarse.shape[:2])
    window = np.mgrid[-2 * _STRIDE : 2 * _STRIDE + 1, -2 * _STRIDE : 2 * _STRIDE + 1].reshape(2, -1).T
    candidates = (_STRIDE * np.stack([columns, rows], 1)[:, None] + window).clip(0, last)  # (P, C, 2)
    x, y = candidates[..., 0], candidates[..., 1]
    misses = wanted[:, None] - np.stack([map_x[y, x], map_y[y, x]], -1)
    best = np.arange(len(points)), np.square(misses).sum(-1).argmin(1)
    pixel, miss = candidates[best], misses[best]
    on_edge = ((pixel == 0) | (pixel == last)).any(1, keepdims=True)  # there, the miss is how far off the canvas
    return pixel + 0.5 + np.where(on_edge, miss, miss.clip(-0.5, 0.5))


def folds_over(map_x: np.ndarray, map_y: np.ndarray) -> bool:
    """Whether a remapping shows some of the picture more than once. A joint there would have no single place."""
    x, y = map_x[::_STRIDE, ::_STRIDE], map_y[::_STRIDE, ::_STRIDE]
    (x_down, x_across), (y_down, y_across) = np.gradient(x), np.gradient(y)
    return bool((x_across * y_down < x_down * y_across).mean() > _MOST_FOLDED)
