"""Formats that list each box together with its points: COCO, YOLO and MPII."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from thangka_data.core.annotation import ABSENT, HIDDEN, VISIBLE
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError, error, has_error, warning
from thangka_data.linking.assembly import assemble
from thangka_data.linking.boxes import box_round, extent
from thangka_data.linking.draft import MAX_SHAPES, Box, Draft, Point, Region, Skeleton, are_coordinates, longer_side
from thangka_data.linking.figures import number_figures
from thangka_data.linking.labels import Label, vocabulary_of
from thangka_data.linking.skeletons import add_person
from thangka_data.linking.spare import no_place, not_converted, spare_names
from thangka_data.linking.standards import is_person

_ANYONE = Label("person", "skeleton")  # owns points that name no category
_FLAT = 0.02  # a box's shorter side over its longer
_LONE_MARGIN = 0.02  # round a joint that is all there is of its part, in the image's longer sides


@dataclass(frozen=True)
class Instance:
    category: str | None  # None for points that are saved apart from their box
    box: Box | None
    names: tuple[str, ...]  # of the points
    points: Sequence[float]  # x, y, v for each name
    crowd: bool = False
    figure: int | None = None
    score: float | None = None


@dataclass(frozen=True)
class _JointList:
    """What a category's joint names mean."""

    labels: list[Label | None]  # None for a name that is unknown, or is of another part
    spare: set[str]
    unlisted_slots: set[int]  # that it could have listed


@lru_cache(256)
def _joint_list(names: tuple[str, ...], owner: Label, schema: Schema) -> _JointList:
    labels = [vocabulary_of(schema).parse(name, True) for name in names]
    slots = set(range(len(schema.joints)))
    if owner.meaning == "part":  # a category may list only its own joints
        labels = [label.within(owner.position) if label and label.meaning == "joint" else label for label in labels]
        slots = set(schema.parts[owner.position].slots)
    listed = {place.slot for label in labels if label for place in label.places}
    return _JointList(labels, spare_names(names, owner, schema), slots - listed)


def add_instances(draft: Draft, instances: Iterable[Instance], schema: Schema) -> Draft:
    image = _Image(draft, schema)
    for shape, instance in enumerate(instances):
        if shape >= MAX_SHAPES:
            raise ThangkaError(f"an image has over {MAX_SHAPES:,} annotations, which is the limit; divide it", "limit")
        try:
            image.add(instance, shape)
        except ThangkaError as cause:
            draft.findings.append(error(cause.kind, str(cause), shape))
    image.finish()
    return draft


class _Image:
    """Adds the instances of one image to its draft."""

    def __init__(self, draft: Draft, schema: Schema) -> None:
        self.draft, self.schema, self.vocabulary = draft, schema, vocabulary_of(schema)
        self.bare: list[Region] = []  # boxes that came without a list of points
        self.skeletons: list[Skeleton] = []
        self.skeleton_names: tuple[str, ...] = ()

    def add(self, instance: Instance, shape: int) -> None:
        values = instance.points
        if not are_coordinates([0, *(instance.box or ()), *values]) or len(values) % 3:
            raise ThangkaError("its box or keypoints are malformed; correct the file", "bad-shape")
        label = _ANYONE if instance.category is None else self.vocabulary.parse(instance.category, is_point=False)
        if label is None:
            raise ThangkaError(self.vocabulary.advice(str(instance.category), is_point=False), "unknown-label")
        if label.meaning == "passed over":
            self.draft.findings.append(not_converted(label, shape))
        elif instance.crowd or label.meaning == "ignore":
            if instance.box and instance.box not in self.draft.ignored:  # we write each once per category
                self.draft.ignored.append(instance.box)
        elif instance.category is not None:
            self._add_region(instance, label, shape)
        elif points := self._points(instance, label, shape):
            self.skeletons.append(Skeleton(points, None, shape))
            self.skeleton_names = instance.names

    def _add_region(self, instance: Instance, label: Label, shape: int) -> None:
        points = self._points(instance, label, shape)
        if instance.box and instance.points and not points and is_person(instance.names):
            self.draft.ignored.append(instance.box)  # COCO has boxes for people whose joints nobody labelled
            return
        joints = _by_slot(points, label) if label.meaning == "part" else {}
        box = instance.box if _encloses_something(instance.box, points) else None
        derived = box is None
        if box is None and not points:
            self.draft.findings.append(warning("empty-region", "this has no area or joints, and is left out", shape))
            return
        if box is None:
            box = self._box_for(label, points, joints)
        region = Region(box, label, shape, figure=instance.figure, score=instance.score, joints=joints, derived=derived)
        if label.meaning == "part":
            self.draft.limbs.append(region)
        if not instance.points:
            self.bare.append(region)
            return
        listed = instance.names[: len(instance.points) // 3]
        self.draft.unlabelled_joints |= _joint_list(listed, label, self.schema).unlisted_slots
        if label.meaning == "person":
            add_person(self.draft, region, points, figure=shape, schema=self.schema)

    def _box_for(self, label: Label, points: list[Point], joints: dict[int, Point]) -> Box:
        is_one_spot = longer_side(extent(points)) < 1
        least_margin = max(1, _LONE_MARGIN * max(self.draft.declared_wh or (0,))) if is_one_spot else 1
        return box_round(label.position, joints, self.schema, least_margin) if joints else extent(points, least_margin)

    def _points(self, instance: Instance, owner: Label, shape: int) -> list[Point]:
        """Those that are placed."""
        values, joint_list = instance.points, _joint_list(instance.names, owner, self.schema)
        if any(values[3 * len(instance.names) + 2 :: 3]):  # unplaced ones are padding
            message = f"it has {len(values) // 3} keypoints but {len(instance.names)} names for them; correct the file"
            raise ThangkaError(message, "bad-shape")
        points, passed_over = [], []
        for name, label, x, y, mark in zip(instance.names, joint_list.labels, values[::3], values[1::3], values[2::3]):
            if mark not in (ABSENT, HIDDEN, VISIBLE) and instance.score is None:  # a model gives a confidence here
                raise ThangkaError(f"its {name} has visibility {mark}; use 0, 1 or 2", "bad-shape")
            if mark <= ABSENT:
                continue
            if label and (label.meaning == "joint" or owner.meaning == "person"):
                points.append(Point(x, y, HIDDEN if mark == HIDDEN else VISIBLE, label, shape))
            elif label or name in joint_list.spare:
                passed_over.append(name)
            elif self.vocabulary.parse(name, True):
                raise ThangkaError(f"a {owner.name} cannot hold this {name}; check --schema", "orphan-point")
            else:
                raise ThangkaError(self.vocabulary.advice(name, is_point=True), "unknown-label")
        if passed_over:
            self.draft.findings.append(
                no_place(name for name in instance.names if name in {*passed_over, *joint_list.spare})
            )
        return points

    def finish(self) -> None:
        draft, schema = self.draft, self.schema
        people = [region for region in self.bare if region.label.meaning == "person"]
        # Label Studio puts an image's points in one annotation, whichever boxes they are of, and keeps one of a name.
        are_pooled = len(self.skeletons) == 1
        if self.skeletons and not has_error(draft.findings):
            loose, skeletons = (self.skeletons[0].points, []) if are_pooled else ([], self.skeletons)
            assemble(draft, people, loose, skeletons, schema)
        else:
            draft.ignored += [person.box for person in people]
        counts = Counter(region.label.position for region in self.bare)
        for region in self.bare:
            if region.label.meaning == "part":
                is_whole = region.joints and not (are_pooled and counts[region.label.position] > 1)
                listed = self.skeleton_names if is_whole else ()
                draft.unlabelled_joints |= _joint_list(listed, region.label, schema).unlisted_slots
        number_figures(draft.limbs, schema)


def _by_slot(points: list[Point], part: Label) -> dict[int, Point]:
    joints: dict[int, Point] = {}
    for point in points:
        if joints.setdefault(point.label.position, point) is not point:
            raise ThangkaError(f"one {part.name} has two {point.label.name} points; check --schema", "repeated-joint")
    return joints


def _encloses_something(box: Box | None, points: list[Point]) -> bool:
    """Some tools write zeros for a box, and others its points' extent, which is flat where they lie in line."""
    if box is None:
        return False
    shorter_side = min(box[2] - box[0], box[3] - box[1])
    if shorter_side < 1:
        return False
    return shorter_side > _FLAT * longer_side(box) or not points or math.dist(box, extent(points)) > 1
