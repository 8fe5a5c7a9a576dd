"""What speaks for a limb belonging to a body, and for its being real. Parts enter only by their roles."""

import numpy as np

from mythpose.inference.candidates import Candidates, joint_likeness
from mythpose.models.outputs import BODY, CONSORT, LOG_COUNT, MARGIN, XY
from thangka_data.core.annotation import box_areas, box_centres, box_ious, intersections
from thangka_data.core.schema import Schema

_FARTHEST = 2.5  # from a body, in its sizes: heads are stacked high


def link_evidence(found: Candidates, bodies: np.ndarray, schema: Schema) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the Q pairs of a limb and a body near it: the limbs' rows, the bodies' rows and (Q, ·) features."""
    sizes, starts = _sizes(found.boxes), _starts(found, schema)
    outside = starts[:, None] - starts[:, None].clip(found.boxes[bodies, :2], found.boxes[bodies, 2:])
    gaps = np.linalg.norm(outside, axis=2) / sizes[bodies]  # (N, T)
    gaps[bodies] = np.inf
    limb, column = np.nonzero(gaps < _FARTHEST)
    body, gap = bodies[column], gaps[limb, column]
    centres = box_centres(found.boxes)
    across, down = ((starts[limb] - centres[body]) / (found.boxes[body, 2:] - found.boxes[body, :2]).clip(1)).T
    reach = np.linalg.norm(starts[limb] - starts[body], axis=1) / sizes[body]
    tag_gaps = np.linalg.norm(found.tags[limb] - found.tags[body], axis=2) / MARGIN  # (Q, V)
    compared = ~np.isnan(tag_gaps) & bool(found.tags.shape[2])
    miss = np.linalg.norm(found.hints[limb, BODY] - centres[body], axis=1) / sizes[body]
    consorts = found.hints[:, CONSORT]
    features = [
        *roles_of(found.classes[limb], schema),
        np.sqrt(gap),
        np.abs(across).clip(0, 2),
        down.clip(-2, 2),
        reach.clip(0, 3),
        np.log(sizes[limb] / sizes[body]).clip(-3, 3),
        np.where(compared, tag_gaps, 0).sum(1).clip(0, 1.5 * compared.sum(1)) / compared.sum(1).clip(1),
        compared.any(1),
        np.sqrt(found.scores[body]),
        *where_hinted(miss.clip(0, 1.5), np.abs(consorts[limb] - consorts[body]), consorts[limb] * consorts[body]),
    ]
    return limb, body, np.stack(features, 1)


def limb_evidence(found: Candidates, figures: np.ndarray, belonging: np.ndarray, schema: Schema) -> np.ndarray:
    """(N, ·) features. `found` comes best first, `figures` has the row of each one's body, or its own."""
    scores, count = found.scores, len(figures)
    usual = schema.usual_counts
    varies = np.array([part.kind is not None for part in schema.parts])[found.classes]
    is_body = np.isin(found.classes, schema.with_role("body"))
    rank, before, after, opposite, peers = _among_peers(found, figures, schema)
    is_usual = rank < usual[found.classes]
    strength = np.bincount(figures, scores * is_usual, count)[figures] / usual.sum()
    own_extra = scores**2 * (varies & ~is_usual)
    extras = np.bincount(figures, own_extra, count)[figures] - own_extra
    features = [
        *roles_of(found.classes, schema),
        varies,
        scores,
        np.log(scores + 0.01),
        belonging,
        scores[figures] * is_body[figures],
        strength,
        is_usual,
        np.log1p(rank),
        rank % usual[found.classes],
        before,
        after,
        opposite,
        peers,
        np.sqrt(extras.clip(0)),
        np.log(_sizes(found.boxes) / _sizes(found.boxes[figures])).clip(-3, 3),
        *_rivalry(found, schema),
        *where_hinted(
            found.hints[:, CONSORT], varies * (np.log1p(rank) - hinted_log_counts(found, figures)).clip(-1, 1)
        ),
    ]
    return np.stack(features, 1)


def where_hinted(*features: np.ndarray) -> list[np.ndarray]:
    """Features of the hints: first whether the model gives any, and then each, or zeros."""
    return [~np.isnan(features[0]), *map(np.nan_to_num, features)]


def hinted_log_counts(found: Candidates, figures: np.ndarray) -> np.ndarray:
    """(N,): how many limbs of its part each one's figure has, as they all tell it. Sure ones count most."""
    keys, weights = figures * (found.classes.max() + 1) + found.classes, found.scores**2 + 1e-9
    return np.bincount(keys, weights * found.hints[:, LOG_COUNT])[keys] / np.bincount(keys, weights)[keys]


def _among_peers(found: Candidates, figures: np.ndarray, schema: Schema) -> np.ndarray:
    """Each limb among those of its part and figure, as (5, N).

    These are its rank; the scores before and after it; the score of the limb that has its rank on the body's other
    side; and the mean score of the usual number.
    """
    middles = found.boxes[:, ::2].mean(1)
    on_left = middles < middles[figures]
    keys = figures * len(schema.parts) + found.classes
    rank, side_rank = ranks_among(keys), ranks_among(2 * keys + on_left)
    usual = schema.usual_counts[found.classes]
    places, side_places = keys * (len(keys) + 1) + rank, (2 * keys + on_left) * len(keys) + side_rank
    across = side_places + np.where(on_left, -len(keys), len(keys))
    return np.stack(
        [
            rank,
            _looked_up(places - 1, places, found.scores),
            _looked_up(places + 1, places, found.scores),
            _looked_up(across, side_places, found.scores),
            np.bincount(keys, found.scores * (rank < usual))[keys] / usual,
        ]
    )


def ranks_among(keys: np.ndarray) -> np.ndarray:
    """How many earlier rows have each row's key."""
    order = np.argsort(keys, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks


def _looked_up(wanted: np.ndarray, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The value of each wanted key, or zero."""
    order = np.argsort(keys)
    rows = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
    return np.where(keys[rows] == wanted, values[rows], 0)


def _rivalry(found: Candidates, schema: Schema) -> np.ndarray:
    """(4, N): how far a better limb of the same part explains it, by box, cover, all joints and the last joint."""
    rivalry = np.zeros((4, len(found.scores)))
    for index, part in enumerate(schema.parts):
        rows = np.flatnonzero(found.classes == index)
        boxes, joints = found.boxes[rows], found.joints[rows]
        ends = joints[:, part.slots[-1], XY] if part.slots else boxes[:, :2]
        for block in np.array_split(np.arange(len(rows)), 1 + len(rows) // 256):  # to bound the memory
            better = np.sqrt(found.scores[rows]) * (np.arange(len(rows)) < block[:, None])
            end_gaps = np.linalg.norm(ends[block, None] - ends, axis=2) / _sizes(boxes[block])[:, None]
            likenesses = [
                box_ious(boxes[block], boxes),
                intersections(boxes[block], boxes) / _sizes(boxes[block])[:, None] ** 2,
                joint_likeness(block, boxes, joints, index, schema) ** 0.25,
                1 / (1 + (4 * end_gaps) ** 2),
            ]
            rivalry[:, rows[block]] = (np.stack(likenesses) * better).max(2, initial=0)
    return rivalry


def roles_of(classes: np.ndarray, schema: Schema) -> list[np.ndarray]:
    """Arms and legs differ in that a figure may have many of the first."""
    limbs = schema.with_role("limb")
    many = [index for index in limbs if schema.parts[index].kind]
    return [np.isin(classes, parts) for parts in (schema.with_role("face"), limbs, many)]


def _sizes(boxes_xyxy: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(box_areas(boxes_xyxy), 1))


def _starts(found: Candidates, schema: Schema) -> np.ndarray:
    """(N, 2): the first joint of an arm, leg or body; and the middle of anything else."""
    own = schema.slots_of_part[found.classes] & ~np.isin(found.classes, schema.with_role("face"))[:, None]
    first = found.joints[np.arange(len(own)), own.argmax(1), XY]
    return np.where(own.any(1)[:, None], first, box_centres(found.boxes))
