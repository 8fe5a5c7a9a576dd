"""From the network's thousands of candidates to limbs."""

from dataclasses import replace

import numpy as np

from mythpose.inference.grouping import assemble
from mythpose.models.outputs import MARKS, XY, keypoints_of
from thangka_data.core.annotation import Annotation, box_areas, box_ious
from thangka_data.core.schema import Schema

_MOST_CANDIDATES, _MOST_LIMBS = 1000, 500  # of each part
_SAME_JOINTS, _SAME_BOX = 0.35, 0.5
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
    rows = [
        row for part, own in enumerate(probabilities.T) for row in _suppress(boxes, own, joints, part, schema, least)
    ]
    rows.sort(key=lambda row: -row[0])
    scores, classes = np.array([row[0] for row in rows], float), np.array([row[1] for row in rows], int)
    boxes = np.array([row[2] for row in rows], float).reshape(-1, 4)
    joints = np.array([row[3] for row in rows], float).reshape(-1, *joints.shape[1:])
    xy = joints[..., XY].clip(boxes[:, None, :2], boxes[:, None, 2:])
    keypoints = keypoints_of(xy, joints[..., MARKS], schema.slots_of_part[classes])
    figures, scores = assemble(boxes, classes, scores, joints, schema)
    order = np.argsort(-scores, kind="stable")[: (scores >= conf).sum()]
    found = Annotation(size_wh, boxes, classes, keypoints, figures, scores=scores).select(order)
    return replace(found, figures=np.unique(found.figures, return_inverse=True)[1])


def _suppress(
    boxes: np.ndarray, scores: np.ndarray, joints: np.ndarray, part: int, schema: Schema, conf: float
) -> list[tuple[float, int, np.ndarray, np.ndarray]]:
    """Each limb is the mean of the candidates that agree with the best one.

    Fanned arms and crossed legs share most of a box. So limbs are told apart by the joint in which they differ
    most, leaving out shoulders and hips, which may be shared.
    """
    order = np.flatnonzero(scores >= conf / _VOTING_MARGIN)  # weaker ones still have a vote
    order = order[np.argsort(-scores[order], kind="stable")[:_MOST_CANDIDATES]]
    boxes, scores, joints = boxes[order], scores[order], joints[order]
    own = schema.slots_of_part[part] & ~schema.shared
    xy, spreads = joints[:, own, XY], 8 * schema.sigmas[own] ** 2
    by_joints = schema.parts[part].role == "limb" and own.any()
    left, limbs = np.arange(len(order)), list[tuple[float, int, np.ndarray, np.ndarray]]()
    while len(left) and scores[left[0]] >= conf and len(limbs) < _MOST_LIMBS:
        best = left[0]
        overlap = box_ious(boxes[best, None], boxes[left])[0]
        same = overlap > _SAME_BOX
        if by_joints:
            distances = ((xy[left] - xy[best]) ** 2).sum(2) / spreads / max(box_areas(boxes[best]), 1)
            same = (np.exp(-distances.max(1)) > _SAME_JOINTS) | (overlap > 0.85)
        voters = same & (overlap > _AGREEING)
        same[0] = voters[0] = True
        weights = scores[left[voters]] / scores[left[voters]].sum()
        merged = np.tensordot(weights, joints[left[voters]], 1)
        limbs.append((float(scores[best]), part, weights @ boxes[left[voters]], merged))
        left = left[~same]
    return limbs
