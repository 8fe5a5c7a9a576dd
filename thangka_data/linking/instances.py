"""Formats that list each box together with its points: COCO, YOLO and MPII."""

from collections.abc import Iterable
from dataclasses import dataclass

from thangka_data.core.annotation import ABSENT, HIDDEN, VISIBLE
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError, error
from thangka_data.linking.draft import MAX_SHAPES, Box, Draft, Point, Region, are_coordinates
from thangka_data.linking.figures import number_figures
from thangka_data.linking.labels import Vocabulary, vocabulary_of
from thangka_data.linking.skeletons import add_person


@dataclass(frozen=True)
class Instance:
    category: str
    box: Box
    names: list[str]  # of the points
    points: list[float]  # x, y, v for each name
    crowd: bool = False
    figure: int | None = None
    score: float | None = None


def add_instances(draft: Draft, instances: Iterable[Instance], schema: Schema) -> Draft:
    for shape, instance in enumerate(instances):
        if shape >= MAX_SHAPES:
            raise ThangkaError(f"an image has over {MAX_SHAPES:,} annotations, which is the limit; divide it", "limit")
        try:
            _add(draft, instance, shape, schema)
        except ThangkaError as cause:
            draft.findings.append(error(cause.kind, str(cause), shape))
    number_figures(draft.limbs, schema)
    return draft


def _add(draft: Draft, instance: Instance, shape: int, schema: Schema) -> None:
    vocabulary = vocabulary_of(schema)
    values = instance.points
    if not are_coordinates([*instance.box, *values]) or len(values) % 3 or len(values) > 3 * len(instance.names):
        raise ThangkaError("its box or keypoints do not fit the keypoint names; correct the file", "bad-shape")
    label = vocabulary.parse(instance.category, is_point=False)
    if label is None:
        raise ThangkaError(vocabulary.advice(instance.category, is_point=False), "unknown-label")
    if instance.crowd or label.meaning == "ignore":
        if instance.box not in draft.ignored:  # we write each once per category
            draft.ignored.append(instance.box)
        return
    points, listed_slots = _read_points(instance, shape, vocabulary)
    if label.meaning == "part":  # a category may list only its own joints
        draft.unlabelled_joints |= set(schema.parts[label.position].slots) - listed_slots
    elif values:
        draft.unlabelled_joints |= set(range(len(schema.joints))) - listed_slots
    region = Region(instance.box, label, shape, figure=instance.figure, score=instance.score)
    if label.meaning == "person":
        add_person(draft, region, points, figure=shape, schema=schema)
    elif label.meaning == "part":
        for point in points:
            slot = point.label.position
            if slot not in schema.parts[label.position].slots or slot in region.joints:
                message = f"a {label.name} cannot hold this {point.label.name}; check --schema"
                raise ThangkaError(message, "orphan-point")
            region.joints[slot] = point
        draft.limbs.append(region)


def _read_points(instance: Instance, shape: int, vocabulary: Vocabulary) -> tuple[list[Point], set[int]]:
    """The points that are placed, and the slots of all that are listed, placed or not."""
    values = instance.points
    points, listed_slots = [], set()
    for name, x, y, visibility in zip(instance.names, values[::3], values[1::3], values[2::3]):
        label = vocabulary.parse(name, is_point=True)
        if label is not None:
            listed_slots.add(label.position)
        if visibility not in (ABSENT, HIDDEN, VISIBLE) and instance.score is None:  # a model gives a confidence here
            raise ThangkaError(f"its {name} has visibility {visibility}; use 0, 1 or 2", "bad-shape")
        if visibility > ABSENT:
            if label is None:
                raise ThangkaError(vocabulary.advice(name, is_point=True), "unknown-label")
            points.append(Point(x, y, HIDDEN if visibility == HIDDEN else VISIBLE, label, shape))
    return points, listed_slots
