"""Annotations in a fifth of the memory, for commands that hold those of a whole collection."""

import struct
from collections.abc import Iterator

import msgspec
import numpy as np

from thangka_data.core.annotation import Annotation, image_kind
from thangka_data.core.schema import Schema

STEPS = 100  # to a pixel: datasets keep two decimals


class PackedAnnotation(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Each table is rows of 32-bit integers. Scores are not kept."""

    size_wh: tuple[int, int]
    limbs: bytes  # class, figure, x1, y1, x2, y2
    joints: bytes  # of those that are not absent: limb × K + slot, x, y, visibility
    ignored: bytes  # x1, y1, x2, y2
    unlabelled_parts: tuple[int, ...]
    unlabelled_joints: tuple[int, ...]
    tags: tuple[str, ...] = ()

    def limb_rows(self) -> Iterator[tuple[int, ...]]:
        """For writers: on a dozen limbs, plain Python is several times as fast as NumPy."""
        return struct.iter_unpack("<6i", self.limbs)

    def joint_rows(self) -> Iterator[tuple[int, ...]]:
        return struct.iter_unpack("<4i", self.joints)

    def ignored_rows(self) -> Iterator[tuple[int, ...]]:
        return struct.iter_unpack("<4i", self.ignored)

    def kind(self, schema: Schema) -> str:
        width, height = self.size_wh
        return image_kind(list(self.limb_rows()), (width * STEPS, height * STEPS), schema)

    def unpack(self, schema: Schema) -> Annotation:
        limbs, joints = _table(self.limbs, 6), _table(self.joints, 4)
        keypoints = np.zeros((len(limbs), len(schema.joints), 3))
        keypoints.reshape(-1, 3)[joints[:, 0]] = joints[:, 1:] / (STEPS, STEPS, 1)
        return Annotation(
            self.size_wh,
            _in_pixels(limbs[:, 2:]),
            limbs[:, 0].astype(int),
            keypoints,
            limbs[:, 1].astype(int),
            _in_pixels(_table(self.ignored, 4)),
            unlabelled_parts=frozenset(self.unlabelled_parts),
            unlabelled_joints=frozenset(self.unlabelled_joints),
            tags=self.tags,
        )


def pack(annotation: Annotation) -> PackedAnnotation:
    keypoints = annotation.keypoints.reshape(-1, 3)
    placed = keypoints[:, 2].nonzero()[0]
    return PackedAnnotation(
        annotation.size_wh,
        _rows(annotation.classes, annotation.figures, annotation.boxes_xyxy * STEPS),
        _rows(placed, keypoints[placed] * (STEPS, STEPS, 1)),
        _rows(annotation.ignore_xyxy * STEPS),
        tuple(sorted(annotation.unlabelled_parts)),
        tuple(sorted(annotation.unlabelled_joints)),
        annotation.tags,
    )


def _rows(*columns: np.ndarray) -> bytes:
    return np.rint(np.column_stack(columns)).astype("<i4").tobytes()


def _table(rows: bytes, columns: int) -> np.ndarray:
    return np.frombuffer(rows, "<i4").reshape(-1, columns)


def _in_pixels(boxes: np.ndarray) -> np.ndarray:
    """Corner plus size, as from a COCO file: the last bit is then the same whichever way labels came."""
    corners = boxes[:, :2] / STEPS
    return np.concatenate([corners, corners + (boxes[:, 2:] - boxes[:, :2]) / STEPS], 1)
