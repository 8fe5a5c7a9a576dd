"""The scores of the HRNet-MSFA paper: PCKh, joint errors and F1, for each kind of joint and pose."""

from typing import NamedTuple

import numpy as np

from mythpose.data.bends import bends_of, bones_of, labelled_angles, usual_range
from mythpose.evaluation.ratios import Ratio, mean_of, sum_by_image
from mythpose.models.outputs import COINCIDENT
from thangka_data.core.annotation import ABSENT, Annotation
from thangka_data.core.schema import Schema

_REACH = 0.5  # of the head's length
_HEAD_LENGTH = 0.6  # of the diagonal of its box, as in MPII


class Joints(NamedTuple):
    """One row for each of G true limbs, in N images."""

    placed: np.ndarray  # (G, K) labelled
    given: np.ndarray  # (G, K) predicted, in a slot that the source labels
    errors: np.ndarray  # (G, K) pixels
    reach: np.ndarray  # (G, 1) PCKh's; NaN in a figure with no head
    crowded: np.ndarray  # (G, K)
    angles: np.ndarray  # (G, T)
    limbs: np.ndarray  # (N,) how many of the rows are each image's
    spurious: np.ndarray  # (N, K) how many joints are of predicted limbs that match none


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
        np.array([len(truth)]),
        ((spurious[..., 2] > ABSENT) & known).sum(0, keepdims=True),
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


def joint_ratios(joints: Joints, chosen: np.ndarray) -> dict[str, Ratio]:
    """Over (K,) chosen slots, or (G, K) chosen joints; a spurious limb's joints belong only to the first kind.

    A missed joint fails PCKh and F1, and has no error.
    """
    found, scored = chosen & joints.placed & joints.given, chosen & ~np.isnan(joints.reach)
    hits = sum_by_image(found & (joints.errors <= joints.reach), joints.limbs)
    wanted = sum_by_image(scored & joints.placed, joints.limbs)
    offered = sum_by_image(scored & joints.given, joints.limbs)
    if chosen.ndim == 1:
        offered = offered + joints.spurious[:, chosen].sum(1)
    return {
        "pckh": Ratio(100 * hits, wanted),
        "mpjpe": mean_of(joints.errors, found, joints.limbs),
        "mse": mean_of(joints.errors**2, found, joints.limbs),
        "f1": Ratio(200 * hits, (wanted + offered) * wanted.any()),
    }
