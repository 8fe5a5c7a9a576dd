"""Assembling limbs into figures, and scoring each limb again by its figure."""

import numpy as np

from mythpose.models.outputs import EMBEDDING, EMBEDDING_HALF, MARGIN, XY
from thangka_data.core.annotation import box_areas
from thangka_data.core.schema import Schema

_REACH = {"face": 1.6}  # from a torso, in its sizes: heads are stacked high
_USUAL_REACH = 0.5
_FIGURE_WEIGHT = 0.5  # how far a usual limb's score moves towards its figure's
_STRAY = 0.6  # of the score, for a limb of no figure
_DOUBT, _PAIRED_DOUBT = 1.3, 2.5  # powers: how fast a limb past the usual number fades as it falls short of its figure
_SAME_SIDE, _APART = 0.3, 0.25  # a partner counts this much if it starts nearer than this, in torso sizes
_SECOND_GUESS = 0.25  # of the score: the least that is left, which keeps such limbs in order
_WEAKER = 0.85  # the weaker limb's share in the score of a pair


def assemble(
    boxes: np.ndarray, classes: np.ndarray, scores: np.ndarray, joints: np.ndarray, schema: Schema
) -> tuple[np.ndarray, np.ndarray]:
    """Each limb's figure and final score. The limbs come best first.

    Each torso is a figure. Any other limb joins a likely torso that is near, on the canvas and by KAL's embedding.
    A faint second arm on a clear figure is then probably real, and an equally faint third or stray one is not.
    """
    torsos = np.flatnonzero(np.isin(classes, schema.with_role("body")))
    figures = np.arange(len(classes))
    if not len(torsos):
        return figures, scores * (_STRAY if schema.with_role("body") else 1)
    own = schema.slots_of_part[classes]  # (N, K)
    starts = np.where(own.any(1)[:, None], joints[figures, own.argmax(1), XY], boxes[:, :2])[:, None]
    gaps = np.linalg.norm(starts - starts.clip(boxes[torsos, :2], boxes[torsos, 2:]), axis=2)  # (N, T)
    sizes = np.sqrt(np.maximum(box_areas(boxes[torsos]), 1))
    gaps /= sizes
    gaps /= np.array([_REACH.get(part.role or "", _USUAL_REACH) for part in schema.parts])[classes, None]
    tags = joints[..., EMBEDDING : EMBEDDING + EMBEDDING_HALF] * own[..., None]
    tags = tags.sum(1) / np.maximum(own.sum(1), 1)[:, None]
    costs = 2 * gaps + np.linalg.norm(tags[:, None] - tags[torsos], axis=2) / MARGIN - np.log(scores[torsos])
    joined = gaps.min(1) <= 1
    joined[torsos] = False
    figures[joined] = torsos[np.where(gaps <= 1, costs, np.inf).argmin(1)[joined]]

    final = scores * _STRAY
    for torso, size in zip(torsos, sizes):
        members = np.flatnonzero(figures == torso)
        final[members] = _rescored(classes[members], scores[members], starts[members, 0] / size, schema)
    return figures, final


def _rescored(classes: np.ndarray, scores: np.ndarray, starts: np.ndarray, schema: Schema) -> np.ndarray:
    """The scores of one figure's limbs. Arms and legs come in pairs, so a lone third is a second guess at one."""
    usual, support, powers = np.zeros(len(classes), bool), scores.copy(), np.full(len(classes), _DOUBT)
    for index, part in enumerate(schema.parts):
        rows = np.flatnonzero(classes == index)
        if part.role == "limb" and part.usual == 2:
            order, support[rows] = _paired(scores[rows], starts[rows])
            rows, powers[rows] = rows[order], _PAIRED_DOUBT
        usual[rows[: part.usual or 1]] = True
    strength = scores[usual].sum() / sum(part.usual or 1 for part in schema.parts)
    extra = np.maximum(np.minimum(support, strength * (support / strength) ** powers), _SECOND_GUESS * scores)
    return np.where(usual, scores ** (1 - _FIGURE_WEIGHT) * strength**_FIGURE_WEIGHT, extra)


def _paired(scores: np.ndarray, starts: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The limbs pair by pair, each with the best partner on the other side; and the score of each in its pair."""
    left, order, support = list(range(len(scores))), list[int](), np.zeros(len(scores))
    while left:
        order.append(first := left.pop(0))
        if left:
            beside = np.linalg.norm(starts[left] - starts[first], axis=1) < _APART
            offers = scores[left] * np.where(beside, _SAME_SIDE, 1)
            order.append(left.pop(offers.argmax()))
            support[order[-2:]] = offers.max() ** _WEAKER * scores[order[-2:]] ** (1 - _WEAKER)
    return order, support
