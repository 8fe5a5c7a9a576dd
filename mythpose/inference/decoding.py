"""From the network's thousands of candidates to limbs."""

from dataclasses import replace

import numpy as np

from mythpose.inference.grouping import assemble
from mythpose.models.outputs import MARKS, XY, keypoints_of
from thangka_data.core.annotation import Annotation, box_areas, box_ious
from thangka_data.core.schema import Schema

_MOST_CANDIDATES, _MOST_LIMBS = 1000, 500  # of each part
_SAME_JOINTS, _SAME_BOX, _SURELY_SAME_BOX = 0.35, 0.5, 0.85
_BLOCK = 24  # candidates that are compared with the rest at once
_AGREEING = 0.5
_VOTING_MARGIN = 4
_LEAST_SCORE = 0.03  # assembly may still raise a limb this weak


def least_candidate_score(conf: float) -> float:
    """Weaker anchors play no part."""
    return min(conf, _LEAST_SCORE) / _VOTING_MARGIN


def limbs_of(
    boxes: np.ndarray,
    probabilities: np.ndarray,
    joints: np.ndarray,
    size_wh: tuple[int, int],
    schema: Schema,
    conf: float,
) -> Annotation:
    """The arrays are the network's decoded outputs for one image: (A, 4), (A, P) and (A, K, values)."""
    least = min(conf, _LEAST_SCORE)
    by_part = [_suppress(boxes, own, joints, part, schema, least) for part, own in enumerate(probabilities.T)]
    classes = np.repeat(np.arange(len(by_part)), [len(scores) for scores, _, _ in by_part])
    scores, boxes, joints = (np.concatenate(arrays).astype(float) for arrays in zip(*by_part))
    best_first = np.argsort(-scores, kind="stable")
    classes, scores, boxes, joints = (array[best_first] for array in (classes, scores, boxes, joints))
    xy = joints[..., XY].clip(boxes[:, None, :2], boxes[:, None, 2:])
    keypoints = keypoints_of(xy, joints[..., MARKS], schema.slots_of_part[classes])
    figures, scores = assemble(boxes, classes, scores, joints, schema)
    order = np.argsort(-scores, kind="stable")[: (scores >= conf).sum()]
    found = Annotation(size_wh, boxes, classes, keypoints, figures, scores=scores).select(order)
    return replace(found, figures=np.unique(found.figures, return_inverse=True)[1])


def _suppress(
    boxes: np.ndarray, scores: np.ndarray, joints: np.ndarray, part: int, schema: Schema, conf: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scores, boxes and joints of one part's limbs. Each is the mean of the candidates that agree with the best."""
    order = np.flatnonzero(scores >= conf / _VOTING_MARGIN)  # weaker ones still have a vote
    order = order[np.argsort(-scores[order], kind="stable")[:_MOST_CANDIDATES]]
    boxes, scores, joints = boxes[order], scores[order], joints[order]
    free = np.ones(len(order), bool)
    leaders: list[int] = []
    votes = []
    while len(leaders) < _MOST_LIMBS and len(block := np.flatnonzero(free & (scores >= conf))[:_BLOCK]):
        same, agreeing = _compare(block, boxes, joints, part, schema)
        for row, leader in enumerate(block.tolist()):
            if free[leader]:
                leaders.append(leader)
                votes.append(agreeing[row] & free)
                free &= ~same[row]
    leaders = leaders[:_MOST_LIMBS]
    limb, voter = np.nonzero(np.reshape(votes[:_MOST_LIMBS], (len(leaders), len(scores))))
    starts = np.searchsorted(limb, range(len(leaders)))
    weights = scores[voter] / np.add.reduceat(scores[voter], starts)[limb]
    # A matrix product would wake BLAS's threads, which then spin against torch's.
    mean_boxes = np.add.reduceat(weights[:, None] * boxes[voter], starts)
    return scores[leaders], mean_boxes, np.add.reduceat(weights[:, None, None] * joints[voter], starts)


def _compare(
    rows: np.ndarray, boxes: np.ndarray, joints: np.ndarray, part: int, schema: Schema
) -> tuple[np.ndarray, np.ndarray]:
    """For the candidates `rows` against all: whether they are the same limb, and near enough to be averaged.

    Fanned arms and crossed legs share most of a box. So limbs are told apart by the joint in which they differ
    most, leaving out shoulders and hips, which may be shared.
    """
    overlap = box_ious(boxes[rows], boxes)
    same = overlap > _SAME_BOX
    telling = np.flatnonzero(schema.slots_of_part[part] & ~schema.shared)
    if schema.parts[part].role == "limb" and len(telling):
        farthest = np.zeros_like(overlap)
        for slot in telling:
            xs, ys = joints[:, slot, XY].T
            squares = (xs[rows, None] - xs) ** 2 + (ys[rows, None] - ys) ** 2
            farthest = np.maximum(farthest, squares / float(8 * schema.sigmas[slot] ** 2))
        areas = np.maximum(box_areas(boxes[rows]), 1)[:, None]
        same = (np.exp(-farthest / areas) > _SAME_JOINTS) | (overlap > _SURELY_SAME_BOX)
    agreeing = same & (overlap > _AGREEING)
    themselves = np.arange(len(rows)), rows
    same[themselves] = agreeing[themselves] = True
    return same, agreeing
