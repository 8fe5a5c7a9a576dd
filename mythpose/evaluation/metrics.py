"""Every score, from 0 to 100 (MPJPE is in pixels), or None where there is nothing to score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mythpose.evaluation.joints import Joints, groups_of, joint_scores, measure_joints
from mythpose.evaluation.precision import (
    THRESHOLDS,
    Outcome,
    by_box,
    by_joints,
    closeness,
    curves,
    excused,
    match,
    match_outcome,
)
from mythpose.inference.defaults import DEFAULT_CONF
from thangka_data.core.annotation import ABSENT, HIDDEN, VISIBLE, Annotation
from thangka_data.core.schema import Schema

_PCK_REACH = 0.1  # of the limb box's longer side


@dataclass(frozen=True)
class ImageScore:
    """Limbs are those predicted at `conf` or more, matched one to one at IoU 0.5."""

    kind: str
    box: Outcome
    pose: Outcome
    matched: int
    spurious: int
    marks: np.ndarray  # (G, K) true visibility
    near: np.ndarray  # (G, K) within PCK's reach
    closeness: np.ndarray  # (G, K) terms of OKS; zero where the limb or the joint was missed
    joints: Joints
    right_counts: list[bool]  # for each figure

    def limb_oks(self) -> np.ndarray:
        placed = self.marks > ABSENT
        return (self.closeness * placed).sum(1)[placed.any(1)] / placed.sum(1)[placed.any(1)]

    def agreement(self) -> float:
        """From 0 to 1: mean OKS, with a zero for each spurious limb as well."""
        return float(self.limb_oks().sum() / max(1, len(self.limb_oks()) + self.spurious))


def score_image(truth: Annotation, found: Annotation, schema: Schema, conf: float = DEFAULT_CONF) -> ImageScore:
    if found.scores is not None:
        found = found.select(np.argsort(-found.scores, kind="stable"))
    box, pose = match_outcome(truth, found, schema, by_box), match_outcome(truth, found, schema, by_joints)
    found = found.select(box.scores >= conf)
    overlap, unscored = by_box(truth, found, schema)
    taken = match(overlap * (found.classes[:, None] == truth.classes), unscored, THRESHOLDS[:1])[0]
    paired = np.zeros_like(truth.keypoints)
    paired[taken[taken >= 0]] = found.keypoints[taken >= 0]
    gaps, given = paired[..., :2] - truth.keypoints[..., :2], paired[..., 2] > ABSENT
    reach = _PCK_REACH * (truth.boxes_xyxy[:, 2:] - truth.boxes_xyxy[:, :2]).max(1, keepdims=True, initial=0)
    counted = (taken >= 0) | ~excused(truth, found)
    return ImageScore(
        kind=truth.kind(schema),
        box=box,
        pose=pose,
        matched=int((taken >= 0).sum()),
        spurious=int((counted & (taken < 0)).sum()),
        marks=truth.keypoints[..., 2],
        near=given & (np.linalg.norm(gaps, axis=2) <= reach),
        closeness=given * closeness(gaps, truth.boxes_xyxy, schema),
        joints=measure_joints(truth, paired, found.keypoints[counted & (taken < 0)], schema),
        right_counts=_right_counts(truth, found.select(counted), taken[counted], schema),
    )


def _right_counts(truth: Annotation, found: Annotation, taken: np.ndarray, schema: Schema) -> list[bool]:
    """A true figure is compared with the predicted one that holds most of its matched limbs."""
    parts = [index for index, part in enumerate(schema.parts) if part.kind]
    if not parts or truth.unlabelled_parts.intersection(parts):
        return []
    results = []
    for figure in np.unique(truth.figures):
        candidates, votes = np.unique(
            found.figures[(taken >= 0) & (truth.figures[taken] == figure)], return_counts=True
        )
        own = found.classes[found.figures == candidates[votes.argmax()]] if len(votes) else found.classes[:0]
        true = truth.classes[truth.figures == figure]
        results.append(bool(len(votes)) and all((own == part).sum() == (true == part).sum() for part in parts))
    return results


def _percent(values: Any) -> float | None:
    return 100 * float(np.mean(values)) if np.size(values) else None


def _summary(images: Sequence[ImageScore]) -> dict[str, Any]:
    scores: dict[str, Any] = {"images": len(images)}
    for name, outcomes in (("box", [image.box for image in images]), ("pose", [image.pose for image in images])):
        precision = np.array(list(curves(outcomes).values())).reshape(-1, len(THRESHOLDS), 101)
        for suffix, rows in (("50", 0), ("75", 5), ("", slice(None))):
            scores[f"{name}_map{suffix}"] = _percent(precision[:, rows])
    matched, spurious = sum(image.matched for image in images), sum(image.spurious for image in images)
    limbs = sum(len(image.marks) for image in images)
    return scores | {
        "precision": 100 * matched / (matched + spurious) if matched + spurious else None,
        "recall": 100 * matched / limbs if limbs else None,
        "pck": _percent(np.concatenate([image.near[image.marks > ABSENT] for image in images])),
        "oks": _percent(np.concatenate([image.limb_oks() for image in images])),
        **joint_scores(Joints.joined([image.joints for image in images])),
        "right_counts": _percent([right for image in images for right in image.right_counts]),
    }


def summarise(images: Sequence[ImageScore], schema: Schema) -> dict[str, Any]:
    marks, near, close = (np.concatenate(arrays) for arrays in zip(*((i.marks, i.near, i.closeness) for i in images)))

    measured = Joints.joined([image.joints for image in images])

    def joints(chosen: np.ndarray) -> dict[str, Any]:
        """`chosen` is (K,) slots, or (G, K) joints."""
        placed = chosen & (marks > ABSENT)
        scores = {"joints": int(placed.sum()), "pck": _percent(near[placed]), "oks": _percent(close[placed])}
        return scores | joint_scores(measured, chosen)

    box, pose = curves([image.box for image in images]), curves([image.pose for image in images])
    kinds = {kind: [image for image in images if image.kind == kind] for kind in schema.kinds}
    slots = np.arange(len(schema.joints))
    return _summary(images) | {
        "by_part": {
            schema.part_names[part]: {
                "box_map50": _percent(box[part][0]),
                "pose_map50": _percent(pose.get(part, [[]])[0]),
            }
            for part in box
        },
        "by_joint": {name: joints(slots == slot) for slot, name in enumerate(schema.joint_names)},
        "by_visibility": {"visible": joints(marks == VISIBLE), "hidden": joints(marks == HIDDEN)},
        "by_group": {name: joints(chosen) for name, chosen in groups_of(measured, schema).items()},
        "by_kind": {kind: _summary(members) for kind, members in kinds.items() if members},
    }


def score(truths: Sequence[Annotation], predictions: Sequence[Annotation], schema: Schema) -> dict[str, Any]:
    return summarise([score_image(*pair, schema) for pair in zip(truths, predictions, strict=True)], schema)
