"""Assembling limbs into figures, and letting each figure vouch for its limbs."""

import numpy as np

from mythpose.outputs import EMBEDDING, EMBEDDING_HALF, MARGIN, XY
from thangka_data.annotation import box_areas
from thangka_data.schema import Schema

_REACH = {"face": 1.6}  # from a torso, in its sizes: heads are stacked high
_USUAL_REACH = 0.5
_VOUCHING = 0.5  # how far a usual limb's score moves towards its figure's
_EXTRA, _STRAY = 0.6, 0.6  # of the score, for limbs past the usual number and for those of no figure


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
    gaps /= np.sqrt(np.maximum(box_areas(boxes[torsos]), 1))
    gaps /= np.array([_REACH.get(part.role or "", _USUAL_REACH) for part in schema.parts])[classes, None]
    tags = joints[..., EMBEDDING : EMBEDDING + EMBEDDING_HALF] * own[..., None]
    tags = tags.sum(1) / np.maximum(own.sum(1), 1)[:, None]
    costs = 2 * gaps + np.linalg.norm(tags[:, None] - tags[torsos], axis=2) / MARGIN - np.log(scores[torsos])
    joined = gaps.min(1) <= 1
    joined[torsos] = False
    figures[joined] = torsos[np.where(gaps <= 1, costs, np.inf).argmin(1)[joined]]

    final = scores * _STRAY
    for torso in torsos:
        members = np.flatnonzero(figures == torso)
        usual = np.concatenate(
            [members[classes[members] == i][: part.usual or 1] for i, part in enumerate(schema.parts)]
        )
        strength = scores[usual].sum() / sum(part.usual or 1 for part in schema.parts)
        final[members] = scores[members] * _EXTRA
        final[usual] = scores[usual] ** (1 - _VOUCHING) * strength**_VOUCHING
    return figures, final
