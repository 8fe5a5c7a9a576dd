"""How far two labellings of one painting agree. Neither is taken for the truth, so every measure is symmetric."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mythpose.evaluation.metrics import PCK_REACH
from mythpose.evaluation.precision import by_box, closeness, excused, match
from mythpose.evaluation.ratios import percent
from thangka_data.core.annotation import ABSENT, Annotation, box_areas
from thangka_data.core.schema import Schema

_SAME_LIMB = 0.5  # of the boxes' IoU, or of the joints' OKS
_OTHER_FIGURE = 0.5  # what is left of a limb's agreement


class LimbPairs(NamedTuple):
    """P limbs of the first labelling, each against one of the second."""

    first: np.ndarray  # (P,) rows
    second: np.ndarray  # (P,)
    parts: np.ndarray  # (P,)
    ious: np.ndarray  # (P,)
    oks: np.ndarray  # (P,) over the joints that either placed; the IoU if there are none
    either: np.ndarray  # (P, K) placed, less what one of the sources never labels
    both: np.ndarray  # (P, K) placed
    gaps: np.ndarray  # (P, K) as shares of the limb's longer side
    same_visibility: np.ndarray  # (P, K)

    @property
    def near(self) -> np.ndarray:
        return self.both & (self.gaps <= PCK_REACH)


class LimbDifference(NamedTuple):
    agreement: float  # from 0 to 1
    part: int
    box_xyxy: np.ndarray  # the first's, if that has the limb
    reason: str


@dataclass(frozen=True)
class Agreement:
    first: Annotation
    second: Annotation  # in the pixels of the first
    pairs: LimbPairs
    same_figure: np.ndarray  # (P,)
    only_first: np.ndarray  # rows, less those that the other labelling marks as ignored
    only_second: np.ndarray

    def by_limb(self) -> np.ndarray:
        """From 0 to 1: the pairs, then a zero for each limb that only one has."""
        paired = (self.pairs.ious + self.pairs.oks) / 2 * np.where(self.same_figure, 1, _OTHER_FIGURE)
        return np.pad(paired, (0, len(self.only_first) + len(self.only_second)))

    def differences(self, schema: Schema) -> list[LimbDifference]:
        """The limbs on which the two differ plainly, the worst first, and of equals the largest."""
        found = [
            LimbDifference(0.0, labels.classes[row], labels.boxes_xyxy[row], f"only in {side}")
            for side, labels, rows in (("A", self.first, self.only_first), ("B", self.second, self.only_second))
            for row in rows
        ]
        pairs, agreements = self.pairs, self.by_limb().tolist()
        for index, differing in enumerate(pairs.either & ~pairs.near):
            reasons = [self._joint_reason(index, slot, schema) for slot in np.flatnonzero(differing).tolist()]
            if pairs.ious[index] < _SAME_LIMB:
                reasons.append(f"boxes overlap by {pairs.ious[index]:.0%}")
            if not self.same_figure[index]:
                reasons.append("on another figure")
            if reasons:
                box = self.first.boxes_xyxy[pairs.first[index]]
                found.append(LimbDifference(agreements[index], pairs.parts[index], box, "; ".join(reasons)))
        return sorted(found, key=lambda limb: (limb.agreement, -box_areas(limb.box_xyxy)))

    def _joint_reason(self, index: int, slot: int, schema: Schema) -> str:
        name = schema.joint_names[slot]
        if self.pairs.both[index, slot]:
            return f"{name} {self.pairs.gaps[index, slot]:.0%} apart"
        return f"{name} only in {'A' if self.first.keypoints[self.pairs.first[index], slot, 2] else 'B'}"


def compare(first: Annotation, second: Annotation, schema: Schema) -> Agreement:
    """People draw boxes with different margins, and fanned arms share a box. So joints count as much as boxes."""
    second = second.resized(first.size_wh)
    ious = by_box(second, first, schema)[0] * (first.classes[:, None] == second.classes)
    candidates = _measure(first, second, ious, ious > 0, schema)
    alike = np.maximum(candidates.ious, candidates.oks) >= _SAME_LIMB
    similarity = np.zeros_like(ious)
    similarity[candidates.first, candidates.second] = alike * (candidates.ious + candidates.oks) / 2
    paired = _best_pairs(similarity)
    pairs = _measure(first, second, ious, paired, schema)
    only_first = np.flatnonzero(~paired.any(1) & ~excused(second, first))
    only_second = np.flatnonzero(~paired.any(0) & ~excused(first, second))
    same_figure = _same_figure(first.figures[pairs.first], second.figures[pairs.second])
    return Agreement(first, second, pairs, same_figure, only_first, only_second)


def _best_pairs(similarity: np.ndarray) -> np.ndarray:
    """A mask of the pairs. There are no scores to say who chooses first, so the closest likeness does."""
    order = np.argsort(-similarity.max(1, initial=0), kind="stable")
    taken = match(similarity[order], np.zeros(similarity.shape[1], bool), np.array([_SAME_LIMB / 2]))[0]
    paired = np.zeros(similarity.shape, bool)
    paired[order[taken >= 0], taken[taken >= 0]] = True
    return paired


def _measure(first: Annotation, second: Annotation, ious: np.ndarray, chosen: np.ndarray, schema: Schema) -> LimbPairs:
    """`ious` and the mask `chosen` have a row for each limb of `first`, and a column for each of `second`."""
    rows, columns = np.nonzero(chosen)
    ours, theirs = first.keypoints[rows], second.keypoints[columns]
    boxes = (first.boxes_xyxy[rows] + second.boxes_xyxy[columns]) / 2
    both = (ours[..., 2] > ABSENT) & (theirs[..., 2] > ABSENT)
    either = (ours[..., 2] > ABSENT) | (theirs[..., 2] > ABSENT)
    for labels, joints in ((first, ours), (second, theirs)):
        unknown = list(labels.unlabelled_joints)
        either[:, unknown] &= joints[:, unknown, 2] > ABSENT
    offsets = ours[..., :2] - theirs[..., :2]
    oks = (closeness(offsets, boxes, schema) * both).sum(1) / np.maximum(either.sum(1), 1)
    return LimbPairs(
        first=rows,
        second=columns,
        parts=first.classes[rows],
        ious=ious[chosen],
        oks=np.where(either.any(1), oks, ious[chosen]),
        either=either,
        both=both,
        gaps=np.linalg.norm(offsets, axis=2) / (boxes[:, 2:] - boxes[:, :2]).max(1, keepdims=True),
        same_visibility=ours[..., 2] == theirs[..., 2],
    )


def _same_figure(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The two number their figures as they like. Figures are the same if each has most of its limbs in the other."""
    links = list(zip(first.tolist(), second.tolist()))
    shared, of_first, of_second = Counter(links), Counter(first.tolist()), Counter(second.tolist())
    return np.array([2 * shared[a, b] > max(of_first[a], of_second[b]) for a, b in links], bool)


def by_part(paintings: Sequence[Agreement], schema: Schema) -> dict[str, dict[str, float | None]]:
    pairs = LimbPairs(*map(np.concatenate, zip(*(painting.pairs for painting in paintings))))
    same_figure = np.concatenate([painting.same_figure for painting in paintings])
    only_first = np.concatenate([painting.first.classes[painting.only_first] for painting in paintings])
    only_second = np.concatenate([painting.second.classes[painting.only_second] for painting in paintings])
    table = {}
    for part, name in enumerate(schema.part_names):
        own = pairs.parts == part
        both, only_a, only_b = (int((parts == part).sum()) for parts in (pairs.parts, only_first, only_second))
        drawn = 2 * both + only_a + only_b
        table[name] = {
            "both": both,
            "only_a": only_a,
            "only_b": only_b,
            "agreement": 200 * both / drawn if drawn else None,
            "iou": percent(pairs.ious[own]),
            "oks": percent(pairs.oks[own & pairs.either.any(1)]),
            "same_figure": percent(same_figure[own]),
        }
    return table


def by_joint(paintings: Sequence[Agreement], schema: Schema) -> dict[str, dict[str, float | None]]:
    """On the limbs that both have drawn."""
    pairs = LimbPairs(*map(np.concatenate, zip(*(painting.pairs for painting in paintings))))
    table = {}
    for slot, name in enumerate(schema.joint_names):
        either, both = pairs.either[:, slot], pairs.both[:, slot]
        table[name] = {
            "both": int(both.sum()),
            "only_one": int((either & ~both).sum()),
            "agreement": percent(pairs.near[either, slot]),
            "mean_gap": percent(pairs.gaps[both, slot]),
            "same_occluded": percent(pairs.same_visibility[both, slot]),
        }
    return table
