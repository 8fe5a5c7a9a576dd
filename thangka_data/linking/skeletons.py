"""Splitting whole-person skeletons into limbs, by joint name."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

from thangka_data.core.schema import BoxRule, Part, Schema
from thangka_data.errors import Finding, error
from thangka_data.linking.draft import Box, Draft, Point, Region, distance_outside, longer_side
from thangka_data.linking.labels import Label

LIMB_MARGIN = 0.11  # of a limb's length: the median on labelled paintings
_LEAST_MARGIN = 0.02  # of the person's size, for limbs that point at the camera
_PERSON_REACH = 0.05  # how far outside a person's box their points may lie, in its longer sides
_SIDES = ("left", "right")

_PointsByName = dict[tuple[str, str | None], Point]  # by name and side


def limb_box(points: list[Point], least_margin: float = 1.0) -> Box:
    length = sum(math.dist(a[:2], b[:2]) for a, b in pairwise(points))
    return _extent(points, max(LIMB_MARGIN * length, least_margin))


def _extent(points: list[Point], margin: float) -> Box:
    xs, ys = [point.x for point in points], [point.y for point in points]
    return min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin


def _ruled_box(rules: list[BoxRule], points: list[Point], margin: float) -> Box | None:
    names = {point.label.name for point in points}
    for rule in rules:
        if names.issuperset(rule.needs):
            used = [point for point in points if point.label.name in rule.needs + rule.also]
            if not rule.square:
                return _extent(used, 2 * margin)
            x1, y1, x2, y2 = _extent(used, 0)
            half = max(rule.square * math.hypot(x2 - x1, y2 - y1) / 2, margin)
            x, y = (x1 + x2) / 2, (y1 + y2) / 2
            return x - half, y - half, x + half, y + half
    return None


def add_person(draft: Draft, person: Region, points: list[Point], figure: int, schema: Schema) -> None:
    """A part that cannot be boxed may still be in the picture, so the image lists it as unlabelled."""
    named: _PointsByName = {}
    for point in points:
        first = named.setdefault((point.label.name, point.label.side), point)
        if first[:3] != point[:3]:
            message = f"one person has two {point.label.name} points; add left or right, or give each person a group id"
            draft.findings.append(error("repeated-joint", message, first.shape, point.shape))
    draft.findings += _wrongly_sided(named.values(), schema)

    person_size = longer_side(_extent(points, 0)) if points else 0
    margin = max(1.0, _LEAST_MARGIN * person_size)
    limbs, unboxed_parts = [], set()
    for index, part in enumerate(schema.parts):
        for side in _SIDES if part.role == "limb" else (None,):
            joints = _joints_on_side(named, part, side, schema)
            if part.role != "limb":
                box = _ruled_box(schema.box_rules.get(index, []), points, margin)
            elif len(joints) > 1:
                box = limb_box([joints[slot] for slot in sorted(joints)], margin)
            else:
                box = None
            if box is None:
                unboxed_parts.add(index)
                continue
            box = _grown_to_hold(box, joints.values())
            label = Label("part", part.name, index)
            limbs.append(Region(box, label, person.shape, figure=figure, score=person.score, joints=joints))
    if limbs:
        draft.limbs += limbs
        draft.unlabelled_parts |= unboxed_parts
    else:
        draft.ignored.append(person.box)


def _joints_on_side(named: _PointsByName, part: Part, side: str | None, schema: Schema) -> dict[int, Point]:
    """By slot. A shared joint that names no side serves both."""
    joints = {}
    for slot in part.slots:
        joint = schema.joints[slot]
        if (joint.name, side) in named:
            joints[slot] = named[joint.name, side]
        elif joint.shared and (joint.name, None) in named:
            joints[slot] = named[joint.name, None]
    return joints


def _grown_to_hold(box: Box, points: Iterable[Point]) -> Box:
    x1, y1, x2, y2 = box
    for point in points:
        x1, x2 = min(x1, point.x), max(x2, point.x)
        y1, y2 = min(y1, point.y), max(y2, point.y)
    return x1, y1, x2, y2


def _wrongly_sided(points: Iterable[Point], schema: Schema) -> Iterator[Finding]:
    """A limb's joints need a side and no others take one. A shared joint may do either."""
    for point in points:
        if point.label.meaning != "joint":
            continue
        joint = schema.joints[point.label.position]
        needs_side = schema.parts[joint.part].role == "limb"
        if not joint.shared and needs_side != bool(point.label.side):
            fault = "needs a side" if needs_side else "takes no side"
            yield error(
                "orphan-point", f"a person's {joint.name} {fault}; relabel it, or draw limb regions", point.shape
            )


def _reaches(box: Box, point: Point) -> bool:
    return distance_outside(box, point.x, point.y) <= _PERSON_REACH * longer_side(box)


def add_people(draft: Draft, people: list[Region], points: list[Point], schema: Schema) -> None:
    """For loose points and person boxes: a point belongs to the box of its group, or the only one that holds it."""
    groups: dict[int | None, list[Region]] = defaultdict(list)
    for person in people:
        for group in {None, person.group}:
            groups[group].append(person)
    owned: dict[int, list[Point]] = defaultdict(list)
    for point in points:
        owners = groups[point.group]
        if len(owners) > 1:
            owners = [person for person in owners if _reaches(person.box, point)]
        if len(owners) == 1:
            owned[owners[0].shape].append(point)
            continue
        kind, how_many = ("ambiguous-point", "several people") if owners else ("orphan-point", "no person")
        message = f"this {point.label.name} lies in {how_many}; give each person and their points one group id"
        draft.findings.append(error(kind, message, point.shape))
    for figure, person in enumerate(people):
        add_person(draft, person, owned[person.shape], figure, schema)
    draft.unlabelled_joints |= set(range(len(schema.joints))) - {point.label.position for point in points}
