"""Moving an annotation with an affine map of its image."""

from dataclasses import replace

import numpy as np

from thangka_data.core.annotation import ABSENT, Annotation, box_centres
from thangka_data.core.schema import Schema


def mirrored_names(annotation: Annotation, schema: Schema) -> Annotation:
    """In a mirror image, left is right."""
    return replace(
        annotation,
        classes=np.take(schema.part_flips, annotation.classes),
        keypoints=annotation.keypoints[:, schema.flips],
        unlabelled_parts=frozenset(schema.part_flips[part] for part in annotation.unlabelled_parts),
        unlabelled_joints=frozenset(schema.flips[slot] for slot in annotation.unlabelled_joints),
    )


def transformed(annotation: Annotation, matrix: np.ndarray, size_wh: tuple[int, int], schema: Schema) -> Annotation:
    """Apply the 2×3 `matrix`. Nothing is clipped.

    The box round a turned box would grow with every turn. So an arm or leg keeps its margins round its joints, and
    any other part is taken for the ellipse inside its box. Flips, quarter turns and scaling are exact.
    """
    linear, shift = matrix[:, :2], matrix[:, 2]
    boxes, xy = annotation.boxes_xyxy, annotation.keypoints[..., :2]
    placed = annotation.keypoints[..., 2:] > ABSENT  # (N, K, 1)
    is_chain = np.isin(annotation.classes, schema.with_role("limb")) & (placed.sum((1, 2)) > 1)
    centres = box_centres(boxes)[:, None]
    anchors = np.where(is_chain[:, None, None], np.where(placed, xy, np.nan), centres)  # (N, K, 2)
    margins = np.stack([np.fmin.reduce(anchors, 1) - boxes[:, :2], boxes[:, 2:] - np.fmax.reduce(anchors, 1)])
    squares = margins * np.abs(margins)  # (2, N, 2): before and after, along x and y
    squares = squares @ (linear.clip(0) ** 2).T + squares[::-1] @ ((-linear).clip(0) ** 2).T
    margins = np.sign(squares) * np.sqrt(np.abs(squares))
    anchors = anchors @ linear.T + shift
    corners = annotation.ignore_xyxy[:, [[0, 1], [2, 1], [0, 3], [2, 3]]] @ linear.T + shift  # (M, 4, 2)
    moved = replace(
        annotation,
        size_wh=size_wh,
        boxes_xyxy=np.hstack([np.fmin.reduce(anchors, 1) - margins[0], np.fmax.reduce(anchors, 1) + margins[1]]),
        keypoints=np.concatenate([(xy @ linear.T + shift) * placed, annotation.keypoints[..., 2:]], -1),
        ignore_xyxy=np.hstack([corners.min(1), corners.max(1)]),
    )
    return mirrored_names(moved, schema) if is_mirror(matrix) else moved


def is_mirror(matrix: np.ndarray) -> bool:
    return bool(matrix[0, 0] * matrix[1, 1] < matrix[0, 1] * matrix[1, 0])
