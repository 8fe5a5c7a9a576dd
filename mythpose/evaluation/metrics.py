"""Every score, from 0 to 100 (MPJPE and MSE are in pixels), or None where there is nothing to score."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mythpose.evaluation.figures import Figures, measure_figures
from mythpose.evaluation.joints import Joints, groups_of, joint_ratios, measure_joints
from mythpose.evaluation.precision import (
    RECALLS,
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
from mythpose.evaluation.ratios import Ratio, mean_of, percent, sum_by_image, values_of
from mythpose.inference.defaults import DEFAULT_CONF
from thangka_data.core.annotation import ABSENT, HIDDEN, VISIBLE, Annotation
from thangka_data.core.schema import Schema

PCK_REACH = 0.1  # of the limb box's longer side
MAP_THRESHOLDS = {"map50": slice(0, 1), "map75": slice(5, 6), "map": slice(None)}  # rows of THRESHOLDS


@dataclass(frozen=True)
class ImageScore:
    """Limbs are those predicted at `conf` or more, matched one to one at IoU 0.5."""

    kind: str  # of the central figure
    tags: tuple[str, ...]
    box: Outcome
    pose: Outcome
    is_spurious: np.ndarray  # (D,) each predicted limb, best first
    found: np.ndarray  # (G,) each true limb
    figure_of_limb: np.ndarray  # (G,) a row of `figures`
    marks: np.ndarray  # (G, K) true visibility
    near: np.ndarray  # (G, K) within PCK's reach
    closeness: np.ndarray  # (G, K) terms of OKS; zero where the limb or the joint was missed
    joints: Joints
    figures: Figures

    @property
    def matched(self) -> int:
        return int(self.found.sum())

    @property
    def spurious(self) -> int:
        return int(self.is_spurious.sum())

    def agreement(self) -> float:
        """From 0 to 1: mean OKS, with a zero for each spurious limb as well."""
        placed = self.marks > ABSENT
        return float(_limb_oks(self.closeness, placed).sum() / max(1, placed.any(1).sum() + self.spurious))


def _limb_oks(terms: np.ndarray, placed: np.ndarray) -> np.ndarray:
    return np.asarray((terms * placed).sum(1) / np.maximum(placed.sum(1), 1))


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
    reach = PCK_REACH * (truth.boxes_xyxy[:, 2:] - truth.boxes_xyxy[:, :2]).max(1, keepdims=True, initial=0)
    counted = (taken >= 0) | ~excused(truth, found)
    return ImageScore(
        kind=truth.kind(schema),
        tags=truth.tags,
        box=box,
        pose=pose,
        is_spurious=counted & (taken < 0),
        found=np.isin(np.arange(len(truth)), taken),
        figure_of_limb=np.unique(truth.figures, return_inverse=True)[1],
        marks=truth.keypoints[..., 2],
        near=given & (np.linalg.norm(gaps, axis=2) <= reach),
        closeness=given * closeness(gaps, truth.boxes_xyxy, schema),
        joints=measure_joints(truth, paired, found.keypoints[counted & (taken < 0)], schema),
        figures=measure_figures(truth, found.select(counted), taken[counted], schema),
    )


class Pool:
    """The scores of one or more images, with their limbs and figures joined."""

    def __init__(self, images: Sequence[ImageScore], schema: Schema) -> None:
        self.images, self.schema = images, schema
        self.found, self.marks, self.near, self.closeness = (
            np.concatenate(arrays) for arrays in zip(*((i.found, i.marks, i.near, i.closeness) for i in images))
        )
        self.joints = Joints(*map(np.concatenate, zip(*(image.joints for image in images))))
        self.figures = Figures(*map(np.concatenate, zip(*(image.figures for image in images))))
        self.figures_an_image = np.array([len(image.figures.kind) for image in images])
        first_figures = np.repeat(self.figures_an_image.cumsum() - self.figures_an_image, self.joints.limbs)
        self.figure_of_limb = np.concatenate([image.figure_of_limb for image in images]) + first_figures

    def outcomes(self) -> dict[str, list[Outcome]]:
        return {"box": [image.box for image in self.images], "pose": [image.pose for image in self.images]}

    def ratios(self) -> dict[str, Ratio]:
        """Every overall score but the mAPs."""
        matched = sum_by_image(self.found, self.joints.limbs)
        figures, consorts = self.figures, self.figures.consort
        return {
            "precision": Ratio(100 * matched, matched + [image.spurious for image in self.images]),
            **self._figure_ratios(np.ones(len(consorts), bool)),
            **joint_ratios(self.joints, np.ones(len(self.schema.joints), bool)),
            "consort_recall": Ratio(
                sum_by_image(100 * figures.kept * consorts, self.figures_an_image),
                sum_by_image(figures.counts.sum(1) * consorts, self.figures_an_image),
            ),
        }

    def _figure_ratios(self, chosen: np.ndarray) -> dict[str, Ratio]:
        """Over (F,) chosen figures."""
        limbs, own = self.joints.limbs, chosen[self.figure_of_limb]
        placed = (self.marks > ABSENT) & own[:, None]
        return {
            "recall": mean_of(100 * self.found, own, limbs),
            "pck": mean_of(100 * self.near, placed, limbs),
            "hidden_pck": mean_of(100 * self.near, placed & (self.marks == HIDDEN), limbs),
            "oks": mean_of(100 * _limb_oks(self.closeness, placed), placed.any(1), limbs),
            **self._count_ratios(chosen),
        }

    def _count_ratios(self, chosen: np.ndarray) -> dict[str, Ratio]:
        """Of the parts whose number tells a figure's kind."""
        figures, rows = self.figures, self.figures_an_image
        parts = {index: part for index, part in enumerate(self.schema.parts) if part.kind}
        all_countable = chosen & figures.countable[:, list(parts)].all(1) & bool(parts)
        all_right = np.asarray(figures.right[:, list(parts)].all(1))
        ratios = {"right_counts": mean_of(100 * all_right, all_countable, rows)}
        for index, part in parts.items():
            right, countable = 100 * figures.right[:, index], chosen & figures.countable[:, index]
            many = figures.counts[:, index] > (part.usual or 0)
            ratios[f"{part.name}_count_acc"] = mean_of(right, countable, rows)
            ratios[f"many_{part.name}_count_acc"] = mean_of(right, countable & many, rows)
        return ratios

    def maps(self) -> dict[str, float | None]:
        scores: dict[str, float | None] = {}
        for measure, outcomes in self.outcomes().items():
            precision = np.array(list(curves(outcomes).values())).reshape(-1, len(THRESHOLDS), len(RECALLS))
            scores |= {f"{measure}_{name}": percent(precision[:, rows]) for name, rows in MAP_THRESHOLDS.items()}
        return scores

    def overall(self) -> dict[str, Any]:
        return {"images": len(self.images)} | self.maps() | values_of(self.ratios())

    def of_joints(self, chosen: np.ndarray) -> dict[str, Any]:
        """`chosen` is (K,) slots, or (G, K) joints."""
        placed = chosen & (self.marks > ABSENT)
        scores = {"pck": percent(self.near[placed]), "oks": percent(self.closeness[placed])}
        return {"joints": int(placed.sum())} | scores | values_of(joint_ratios(self.joints, chosen))

    def by_figure(self) -> dict[str, dict[str, Any]]:
        figures = self.figures
        groups = {kind: figures.kind == kind for kind in self.schema.kinds}
        groups |= {"central": figures.central, "not central": ~figures.central, "consort": figures.consort}
        return {
            name: {"figures": int(chosen.sum())} | values_of(self._figure_ratios(chosen))
            for name, chosen in groups.items()
            if chosen.any()
        }

    def by_tag(self) -> dict[str, "Pool"]:
        tagged = defaultdict(list)
        for image in self.images:
            for tag in image.tags:
                tagged[tag].append(image)
        return {tag: Pool(tagged[tag], self.schema) for tag in sorted(tagged)}


def summarise(images: Sequence[ImageScore], schema: Schema) -> dict[str, Any]:
    pool = Pool(images, schema)
    box, pose = map(curves, pool.outcomes().values())
    kinds = {kind: [image for image in images if image.kind == kind] for kind in schema.kinds}
    slots = np.arange(len(schema.joints))
    visibilities = {"visible": VISIBLE, "hidden": HIDDEN}
    return pool.overall() | {
        "by_part": {
            schema.part_names[part]: {
                "box_map50": percent(box[part][0]),
                "pose_map50": percent(pose.get(part, [[]])[0]),
            }
            for part in box
        },
        "by_joint": {name: pool.of_joints(slots == slot) for slot, name in enumerate(schema.joint_names)},
        "by_visibility": {name: pool.of_joints(pool.marks == mark) for name, mark in visibilities.items()},
        "by_group": {name: pool.of_joints(chosen) for name, chosen in groups_of(pool.joints, schema).items()},
        "by_kind": {kind: Pool(members, schema).overall() for kind, members in kinds.items() if members},
        "by_figure": pool.by_figure(),
        "by_tag": {tag: tagged.overall() for tag, tagged in pool.by_tag().items()},
    }


def score(truths: Sequence[Annotation], predictions: Sequence[Annotation], schema: Schema) -> dict[str, Any]:
    return summarise([score_image(*pair, schema) for pair in zip(truths, predictions, strict=True)], schema)
