"""From the thousands of anchors of one view to candidate limbs."""

from collections.abc import Sequence

import numpy as np

from mythpose.inference.candidates import Candidates, compare, weighted_means
from mythpose.models.outputs import EMBEDDING, EMBEDDING_HALF, HINTS
from thangka_data.core.schema import Schema

_MOST_CANDIDATES, _MOST_LIMBS = 1000, 500  # of each part
_BLOCK = 24  # candidates that are compared with the rest at once
LEAST_SCORE = 0.02  # of a candidate: its figure may yet raise it
VOTING_MARGIN = 4  # anchors that are weaker still, by up to this factor, have a vote


def least_candidate_score(conf: float) -> float:
    """It is the same for all but the lowest thresholds, so that a threshold only cuts the list."""
    return LEAST_SCORE if conf >= LEAST_SCORE / VOTING_MARGIN else conf


def candidates_of(outputs: Sequence[np.ndarray], schema: Schema, least: float = LEAST_SCORE) -> Candidates:
    """From the network's decoded outputs for one view: (A, 4), (A, P), (A, K, values) and perhaps (A, 4) hints."""
    boxes, probabilities, joints, *given = outputs
    hints = given[0] if given else np.full((len(boxes), HINTS), np.nan)
    by_part = [_suppress(boxes, own, joints, hints, part, schema, least) for part, own in enumerate(probabilities.T)]
    classes = np.repeat(np.arange(len(by_part)), [len(scores) for scores, *_ in by_part])
    scores, boxes, joints, hints = (np.concatenate(arrays).astype(float) for arrays in zip(*by_part))
    own = schema.slots_of_part[classes][..., None]  # (N, K, 1)
    tags = (joints[..., EMBEDDING : EMBEDDING + EMBEDDING_HALF] * own).sum(1) / np.maximum(own.sum(1), 1)
    return Candidates(boxes, classes, scores, joints[..., :EMBEDDING], tags[:, None], hints).best_first()


def _suppress(
    boxes: np.ndarray,
    scores: np.ndarray,
    joints: np.ndarray,
    hints: np.ndarray,
    part: int,
    schema: Schema,
    least: float,
) -> tuple[np.ndarray, ...]:
    """The scores, boxes, joints and hints of one part's limbs: means of the candidates that agree with the best."""
    order = np.flatnonzero(scores >= least / VOTING_MARGIN)
    order = order[np.argsort(-scores[order], kind="stable")[:_MOST_CANDIDATES]]
    boxes, scores, joints, hints = boxes[order], scores[order], joints[order], hints[order]
    free = np.ones(len(order), bool)
    leaders: list[int] = []
    votes = []
    while len(leaders) < _MOST_LIMBS and len(block := np.flatnonzero(free & (scores >= least))[:_BLOCK]):
        same, agreeing = compare(block, boxes, joints, hints, part, schema)
        for row, leader in enumerate(block.tolist()):
            if free[leader]:
                leaders.append(leader)
                votes.append(agreeing[row] & free)
                free &= ~same[row]
    leaders = leaders[:_MOST_LIMBS]
    limb, voter = np.nonzero(np.reshape(votes[:_MOST_LIMBS], (len(leaders), len(scores))))
    starts = np.searchsorted(limb, range(len(leaders)))
    return scores[leaders], *(weighted_means(own[voter], scores[voter], starts) for own in (boxes, joints, hints))
