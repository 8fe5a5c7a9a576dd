"""The scores of the HRNet-MSFA paper: PCKh, mean joint error and F1, for each kind of joint and pose."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mythpose.data.bends import bends_of, bones_of, labelled_angles, usual_range
from mythpose.models.outputs import COINCIDENT
from thangka_data.core.annotation import ABSENT, Annotation
from thangka_data.core.schema import Schema

_REACH = 0.5  # of the head's length
_HEAD_LENGTH = 0.6  # of the diagonal of its box, as in MPII


class Joints(NamedTuple):
    """One row for each of G true limbs."""

    placed: np.ndarray  # (G, K) labelled
    given: np.ndarray  # (G, K) predicted, in a slot that the source labels
    errors: np.ndarray  # (G, K) pixels
    reach: np.ndarray  # (G, 1) PCKh's; NaN in a figure with no head
    crowded: np.ndarray  # (G, K)
    angles: np.ndarray  # (G, T)
    spurious: np.ndarray  # (S, K) the joints of predicted limbs that match none

    @classmethod
    def joined(cls, images: Sequence["Joints"]) -> "Joints":
        return cls(*map(np.concatenate, zip(*images)))


def measure_joints(truth: Annotation, paired: np.ndarray, spurious: np.ndarray, schema: Schema) -> Joints:
    """`paired` is the (G, K, 3) predicted joints of each true limb."""
    placed, reach = truth.keypoints[..., 2] > ABSENT, _REACH * _head_lengths(truth, schema)[:, None]
    known = ~np.isin(np.arange(len(schema.joints)), list(truth.unlabelled_joints))
    return Joints(
        placed,
        (paired[..., 2] > ABSENT) & (known | placed),
        np.linalg.norm(paired[..., :2] - truth.keypoints[..., :2], axis=2),
        reach,
        _crowded(truth, placed, reach, schema),
        labelled_angles(truth, bends_of(schema)),
        (spurious[..., 2] > ABSENT) & known,
    )


def _head_lengths(truth: Annotation, schema: Schema) -> np.ndarray:
    """For each limb, that of its figure's largest head."""
    diagonals = np.linalg.norm(truth.boxes_xyxy[:, 2:] - truth.boxes_xyxy[:, :2], axis=1)
    own = np.where(np.isin(truth.classes, schema.with_role("face")), _HEAD_LENGTH * diagonals, np.nan)
    for part in (part for part in schema.parts if part.head):
        ends = truth.keypoints[:, part.head]
        own = np.where(ends[..., 2].all(1), np.linalg.norm(ends[:, 0, :2] - ends[:, 1, :2], axis=1), own)
    figures, figure = np.unique(truth.figures, return_inverse=True)
    np.fmax.at(largest := np.full(len(figures), np.nan), figure, own)
    return largest[figure]


def _crowded(truth: Annotation, placed: np.ndarray, reach: np.ndarray, schema: Schema) -> np.ndarray:
    """Joints with another within PCKh's reach, other than those of the same face."""
    limb, _ = np.nonzero(placed)
    points, on_face = truth.keypoints[placed][:, :2] @ (1, 1j), np.isin(truth.classes[limb], schema.with_role("face"))
    near, crowded = np.zeros(len(limb), bool), placed.copy()
    for rows in np.array_split(np.arange(len(limb)), 1 + len(limb) // 256):  # to bound the memory
        gaps, same_face = np.abs(points[rows, None] - points), on_face & (limb[rows, None] == limb)
        near[rows] = ((gaps > COINCIDENT) & (gaps < reach[limb[rows]]) & ~same_face).any(1)
    crowded[placed] = near
    return crowded


def groups_of(joints: Joints, schema: Schema) -> dict[str, np.ndarray]:
    """Small joints are those of a face, and the far ends of bones. Extreme ones form an angle that is rare here."""
    bones, bends = np.bincount(bones_of(schema).ravel(), minlength=len(schema.joints)), bends_of(schema)
    small = (bones == 1) | schema.slots_of_part[schema.with_role("face")].any(0)
    small[[slot for part in schema.with_role("limb") for slot in schema.parts[part].slots[:1]]] = False
    low, high = usual_range([joints.angles])
    members = (bends[..., None] == np.arange(len(schema.joints))).any(1)  # (T, K)
    extreme = ((joints.angles < low) | (joints.angles > high)) @ members
    return {"large": ~small, "small": small, "crowded": joints.crowded, "extreme": extreme}


def joint_scores(joints: Joints, chosen: np.ndarray | None = None) -> dict[str, float | None]:
    """Over (K,) chosen slots, or (G, K) chosen joints; a spurious limb's joints belong only to the first kind.

    A missed joint fails PCKh and F1, and has no error.
    """
    chosen = np.ones(joints.placed.shape[1], bool) if chosen is None else chosen
    found, scored = chosen & joints.placed & joints.given, chosen & ~np.isnan(joints.reach)
    hits, wanted = int((found & (joints.errors <= joints.reach)).sum()), int((scored & joints.placed).sum())
    offered = int((scored & joints.given).sum()) + (int(joints.spurious[:, chosen].sum()) if chosen.ndim == 1 else 0)
    return {
        "pckh": 100 * hits / wanted if wanted else None,
        "mpjpe": float(joints.errors[found].mean()) if found.any() else None,
        "f1": 200 * hits / (wanted + offered) if wanted else None,
    }
