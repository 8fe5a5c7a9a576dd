"""One list of candidates from several views. Each view votes on every limb that it shows whole."""

from collections.abc import Sequence

import numpy as np

from mythpose.inference.candidates import Candidates, compare, weighted_means
from mythpose.inference.views import View
from thangka_data.core.schema import Schema

_CLEAR_SIDE = 40.0  # pixels of the canvas: a view's vote on a smaller limb counts less
_CLOSEUP_WEIGHT = 2.0


def merged(views: Sequence[View], found: Sequence[Candidates], size_wh: tuple[int, int], schema: Schema) -> Candidates:
    """The first view is of the whole image. A view that has missed a limb gives it a score of zero."""
    pooled = Candidates(*map(np.concatenate, zip(*found)))
    view_of = np.repeat(np.arange(len(views)), [len(own.scores) for own in found])
    weights = np.stack([_weights(view, pooled.boxes, size_wh) for view in views], 1)  # (N, V)
    votes = pooled.scores * weights[np.arange(len(view_of)), view_of]
    groups = [group for part in range(len(schema.parts)) for group in _groups(pooled, view_of, votes, part, schema)]
    if not groups:
        return found[0]
    members, sizes = np.concatenate(groups), [len(group) for group in groups]
    limb, starts = np.repeat(np.arange(len(groups)), sizes), np.cumsum([0, *sizes[:-1]])
    leaders = members[starts]
    voters = weights[leaders]
    voters[limb, view_of[members]] = weights[members, view_of[members]]
    tags = np.full((len(groups), len(views), pooled.tags.shape[2]), np.nan)
    tags[limb, view_of[members]] = pooled.tags[members, 0]
    boxes, joints, hints = (
        weighted_means(own[members], votes[members], starts) for own in (pooled.boxes, pooled.joints, pooled.hints)
    )
    scores = np.add.reduceat(votes[members], starts) / voters.sum(1)
    return Candidates(boxes, pooled.classes[leaders], scores, joints, tags, hints).best_first()


def _weights(view: View, boxes_xyxy: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    sides = view.zoom * (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]).max(1)
    clearness = np.minimum(sides / _CLEAR_SIDE, 1) ** 2
    return view.holds(boxes_xyxy, size_wh) * clearness * (_CLOSEUP_WEIGHT if view.is_closeup else 1)


def _groups(pooled: Candidates, view_of: np.ndarray, votes: np.ndarray, part: int, schema: Schema) -> list[np.ndarray]:
    """For each limb of this part, its rows: at most one from each view, and the strongest first."""
    rows = np.flatnonzero((pooled.classes == part) & (votes > 0))
    rows = rows[np.argsort(-votes[rows], kind="stable")]
    own, free = pooled.select(rows), np.ones(len(rows), bool)
    groups = []
    for block in np.array_split(np.arange(len(rows)), 1 + len(rows) // 256):  # to bound the memory
        for leader, same in zip(block, compare(block, own.boxes, own.joints, own.hints, part, schema)[0]):
            if free[leader]:
                alike = np.flatnonzero(same & free)
                group = alike[np.sort(np.unique(view_of[rows[alike]], return_index=True)[1])]
                free[group] = False
                groups.append(rows[group])
    return groups
