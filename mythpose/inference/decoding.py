"""From the thousands of anchors of one view to candidate limbs."""

import numpy as np

from mythpose.inference.candidates import Candidates, compare, weighted_means
from mythpose.models.outputs import EMBEDDING, EMBEDDING_HALF
from thangka_data.core.schema import Schema

_MOST_CANDIDATES, _MOST_LIMBS = 1000, 500  # of each part
_BLOCK = 24  # candidates that are compared with the rest at once
LEAST_SCORE = 0.02  # of a candidate: its figure may yet raise it
VOTING_MARGIN = 4  # anchors that are weaker still, by up to this factor, have a vote


def least_candidate_score(conf: float) -> float:
    """It is the same for all but the lowest thresholds, so that a threshold only cuts the list."""
    return LEAST_SCORE if conf >= LEAST_SCORE / VOTING_MARGIN else conf


def candidates_of(
    boxes: np.ndarray, probabilities: np.ndarray, joints: np.ndarray, schema: Schema, least: float = LEAST_SCORE
) -> Candidates:
    """The arrays are the network's decoded outputs for one view: (A, 4), (A, P) and (A, K, values)."""
    by_part = [_suppress(boxes, own, joints, part, schema, least) for part, own in enumerate(probabilities.T)]
    classes = np.repeat(np.arange(len(by_part)), [len(scores) for scores, _, _ in by_part])
    scores, boxes, joints = (np.concatenate(arrays).astype(float) for arrays in zip(*by_part))
    own = schema.slots_of_part[classes][..., None]  # (N, K, 1)
    tags = (joints[..., EMBEDDING : EMBEDDING + EMBEDDING_HALF] * own).sum(1) / np.maximum(own.sum(1), 1)
    return Candidates(boxes, classes, scores, joints[..., :EMBEDDING], tags[:, None]).best_first()


def _suppress(
    boxes: np.ndarray, scores: np.ndarray, joints: np.ndarray, part: int, schema: Schema, least: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scores, boxes and joints of one part's limbs. Each is the mean of the candidates that agree with the best."""
    order = np.flatnonzero(scores >= least / VOTING_MARGIN)
    order = order[np.argsort(-scores[order], kind="stable")[:_MOST_CANDIDATES]]
    boxes, scores, joints = boxes[order], scores[order], joints[order]
    free = np.ones(len(order), bool)
    leaders: list[int] = []
    votes = []
    while len(leaders) < _MOST_LIMBS and len(block := np.flatnonzero(free & (scores >= least))[:_BLOCK]):
        same, agreeing = compare(block, boxes, joints, part, schema)
        for row, leader in enumerate(block.tolist()):
            if free[leader]:
                leaders.append(leader)
                votes.append(agreeing[row] & free)
                free &= ~same[row]
    leaders = leaders[:_MOST_LIMBS]
    limb, voter = np.nonzero(np.reshape(votes[:_MOST_LIMBS], (len(leaders), len(scores))))
    starts = np.searchsorted(limb, range(len(leaders)))
    mean_boxes, mean_joints = (weighted_means(values[voter], scores[voter], starts) for values in (boxes, joints))
    return scores[leaders], mean_boxes, mean_joints
