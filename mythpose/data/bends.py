"""The bones of a schema, and the angles at which they meet. It works on arrays and on tensors."""

from collections.abc import Sequence
from itertools import combinations
from types import ModuleType
from typing import Any

import numpy as np

from thangka_data.core.annotation import ABSENT, Annotation, box_areas
from thangka_data.core.schema import Schema

_USUAL = (5, 95)  # percentiles
_SOFTNESS = 0.003  # in box areas; a bone of no length then has an angle, and a finite gradient


def bones_of(schema: Schema) -> np.ndarray:
    """(E, 2) slots."""
    return np.array([bone for part in schema.parts for bone in part.bones], int).reshape(-1, 2)


def bends_of(schema: Schema) -> np.ndarray:
    """(T, 3) slots: an end, the joint that two bones share, the other end."""
    pairs = combinations(map(set, bones_of(schema).tolist()), 2)
    bends = [[*a - b, *a & b, *b - a] for a, b in pairs if len(a & b) == 1 < len(a) == len(b)]
    return np.array(bends, int).reshape(-1, 3)


def angles(xy: Any, bends: Any, library: ModuleType) -> Any:
    """(N, T), from 0 (folded) to π (straight). `xy` is (N, K, 2), over the root of each box's area."""
    first, second = (xy[:, bends[:, end]] - xy[:, bends[:, 1]] for end in (0, 2))
    cross = first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]
    return library.arctan2((cross**2 + _SOFTNESS**2) ** 0.5, (first * second).sum(-1))


def labelled_angles(annotation: Annotation, bends: np.ndarray) -> np.ndarray:
    """(N, T), NaN where a joint is not placed."""
    xy = annotation.keypoints[..., :2] / np.sqrt(np.maximum(box_areas(annotation.boxes_xyxy), 1))[:, None, None]
    return np.where((annotation.keypoints[:, bends, 2] > ABSENT).all(2), angles(xy, bends, np), np.nan)


def usual_range(labelled: Sequence[np.ndarray]) -> np.ndarray:
    """(2, T): between these lie nine tenths of each bend's angles. A bend that nobody labelled may take any."""
    seen = [column[~np.isnan(column)] for column in np.concatenate(labelled).T]
    return np.array([np.percentile(own, _USUAL) if len(own) else (0, np.pi) for own in seen]).reshape(-1, 2).T
