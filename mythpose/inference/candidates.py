"""Limbs that may be real, before they are given to figures."""

from typing import NamedTuple

import numpy as np

from mythpose.models.outputs import CONSORT, XY
from thangka_data.core.annotation import box_areas, box_ious
from thangka_data.core.schema import Schema

_SAME_JOINTS, _SAME_BOX, _SURELY_SAME_BOX = 0.75, 0.5, 0.85
_AGREEING = 0.5
_OTHER_BODY = 0.5  # a difference in the probability of being a consort's


class Candidates(NamedTuple):
    boxes: np.ndarray  # (N, 4)
    classes: np.ndarray  # (N,)
    scores: np.ndarray  # (N,)
    joints: np.ndarray  # (N, K, 4): XY and MARKS
    tags: np.ndarray  # (N, V, E): KAL's embedding of the figure in each of V views; NaN where it was not found
    hints: np.ndarray  # (N, 4), of the figure; NaN from a model that gives none

    def select(self, index: np.ndarray) -> "Candidates":
        return Candidates(*(array[index] for array in self))

    def best_first(self) -> "Candidates":
        return self.select(np.argsort(-self.scores, kind="stable"))


def joint_likeness(rows: np.ndarray, boxes: np.ndarray, joints: np.ndarray, part: int, schema: Schema) -> np.ndarray:
    """(R, N), from 0 to 1: the term of OKS of the joint in which two limbs of one part differ most.

    Shoulders and hips are left out, as they may be shared.
    """
    farthest = np.zeros((len(rows), len(boxes)), boxes.dtype)
    for slot in _telling_slots(part, schema):
        xs, ys = joints[:, slot, XY].T
        squares = (xs[rows, None] - xs) ** 2 + (ys[rows, None] - ys) ** 2
        farthest = np.maximum(farthest, squares / float(8 * schema.sigmas[slot] ** 2))
    return np.exp(-farthest / np.maximum(box_areas(boxes[rows]), 1)[:, None])


def _telling_slots(part: int, schema: Schema) -> np.ndarray:
    return np.flatnonzero(schema.slots_of_part[part] & ~schema.shared)


def compare(
    rows: np.ndarray, boxes: np.ndarray, joints: np.ndarray, hints: np.ndarray, part: int, schema: Schema
) -> tuple[np.ndarray, np.ndarray]:
    """For `rows` against all limbs of one part: whether they are the same limb, and near enough to be averaged.

    Fanned arms and crossed legs share most of a box, so they are told apart by their joints. The bodies of an
    embrace are told apart by their hints.
    """
    overlap = box_ious(boxes[rows], boxes)
    same = overlap > _SAME_BOX
    if schema.parts[part].role == "limb" and len(_telling_slots(part, schema)):
        same = (joint_likeness(rows, boxes, joints, part, schema) > _SAME_JOINTS) | (overlap > _SURELY_SAME_BOX)
    if schema.parts[part].role == "body":
        same &= ~(np.abs(hints[rows, CONSORT, None] - hints[:, CONSORT]) > _OTHER_BODY)
    agreeing = same & (overlap > _AGREEING)
    themselves = np.arange(len(rows)), rows
    same[themselves] = agreeing[themselves] = True
    return same, agreeing


def weighted_means(values: np.ndarray, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of the runs of rows that begin at `starts`. A matrix product would set BLAS spinning against torch."""
    weights = weights.reshape(-1, *[1] * (values.ndim - 1))
    return np.add.reduceat(weights * values, starts) / np.add.reduceat(weights, starts)
