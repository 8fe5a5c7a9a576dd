"""The labels of a batch, as tensors. Padding changes no loss, so that a GPU can see the same shapes at every step."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mythpose.data.hints import telling_points, true_hints
from mythpose.models.outputs import STRIDES
from thangka_data.core.annotation import ABSENT, Annotation
from thangka_data.core.schema import Schema

IGNORE_STRIDE = STRIDES[0] // 2  # every anchor lies on a multiple of this
_MOST_JOINTS = 128  # of an image, in pairs: those grow with the square, so a thousand arms are sampled


class Targets(NamedTuple):
    """One row for each of the L limbs of all B images. An image with none has a row of padding."""

    images: Tensor  # (L,)
    classes: Tensor  # (L,), -1 for padding
    boxes: Tensor  # (L, 4)
    keypoints: Tensor  # (L, K, 3)
    figures: Tensor  # (L,)
    hints: Tensor  # (L, 4)
    known_hints: Tensor  # (L,)
    nesting: Tensor  # (L,)
    telling_points: Tensor  # (L, 2)
    pairs: Tensor  # (Q, 2) labelled joints of one image, each as limb · K + slot; (0, 0) for padding
    ignored: Tensor  # (B, H / IGNORE_STRIDE, W / IGNORE_STRIDE): whether that point lies in an ignore region
    known_parts: Tensor  # (B, P)
    known_joints: Tensor  # (B, K)

    def padded(self, limbs: int, pairs: int) -> "Targets":
        return self._replace(
            images=_with_rows(self.images, limbs),
            classes=_with_rows(self.classes, limbs, -1),
            boxes=_with_rows(self.boxes, limbs),
            keypoints=_with_rows(self.keypoints, limbs),
            figures=_with_rows(self.figures, limbs),
            hints=_with_rows(self.hints, limbs),
            known_hints=_with_rows(self.known_hints, limbs),
            nesting=_with_rows(self.nesting, limbs),
            telling_points=_with_rows(self.telling_points, limbs),
            pairs=_with_rows(self.pairs, pairs),
        )


def _with_rows(tensor: Tensor, rows: int, value: int = 0) -> Tensor:
    return F.pad(tensor, (0, 0) * (tensor.ndim - 1) + (0, rows - len(tensor)), value=value)


def collate(annotations: Sequence[Annotation], schema: Schema, canvas_wh: tuple[int, int]) -> Targets:
    slots = len(schema.joints)
    padding = Annotation(canvas_wh, np.zeros((1, 4)), np.full(1, -1), np.zeros((1, slots, 3)), np.zeros(1, int))
    limbs = [annotation if len(annotation) else padding for annotation in annotations]
    counts = [len(annotation) for annotation in limbs]
    starts = np.cumsum([0, *counts])
    parts = range(len(schema.parts))
    hints, known_hints, nesting = zip(*(true_hints(a, schema) for a in limbs))
    return Targets(
        images=torch.arange(len(limbs)).repeat_interleave(torch.tensor(counts)),
        classes=_joined([a.classes for a in limbs]).long(),
        boxes=_joined([a.boxes_xyxy for a in limbs]).float(),
        keypoints=_joined([a.keypoints for a in limbs]).float(),
        figures=_joined([a.figures for a in limbs]).long(),
        hints=_joined(hints).float(),
        known_hints=_joined(known_hints),
        nesting=_joined(nesting).long(),
        telling_points=_joined([telling_points(a, schema) for a in limbs]).float(),
        pairs=_joined([start * slots + _joint_pairs(a) for start, a in zip(starts, limbs)]).long(),
        ignored=torch.from_numpy(np.stack([_ignored_points(a, canvas_wh) for a in annotations])),
        known_parts=torch.tensor([[part not in a.unlabelled_parts for part in parts] for a in annotations]),
        known_joints=torch.tensor([[slot not in a.unlabelled_joints for slot in range(slots)] for a in annotations]),
    )


def _joined(arrays: Sequence[np.ndarray]) -> Tensor:
    return torch.from_numpy(np.concatenate(arrays))


def _joint_pairs(annotation: Annotation) -> np.ndarray:
    """Whole limbs are sampled, so that pairs within a limb remain."""
    placed = annotation.keypoints[..., 2] > ABSENT
    every = 1 + placed.sum() // _MOST_JOINTS
    placed[np.arange(len(placed)) % every > 0] = False
    joints = np.flatnonzero(placed)
    return joints[np.argwhere(joints[:, None] < joints)]


def _ignored_points(annotation: Annotation, canvas_wh: tuple[int, int]) -> np.ndarray:
    ignored = np.zeros((canvas_wh[1] // IGNORE_STRIDE, canvas_wh[0] // IGNORE_STRIDE), bool)
    for x1, y1, x2, y2 in (annotation.ignore_xyxy.clip(0) / IGNORE_STRIDE).tolist():
        ignored[math.ceil(y1) : math.ceil(y2), math.ceil(x1) : math.ceil(x2)] = True
    return ignored
