"""Splitting whole-person skeletons into limbs, by joint name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from thangka_data.core.schema import Schema
from thangka_data.errors import Finding, error
from thangka_data.linking.boxes import box_round, enclosing, extent, ruled_box
from thangka_data.linking.draft import Box, Draft, Point, Region, distance_outside, longer_side
from thangka_data.linking.labels import Label

_LEAST_MARGIN = 0.02  # of the person's size, for limbs that point at the camera
_STUB_MARGIN = 0.06  # of the person's size, round a part of which too little is labelled to box it
_PERSON_REACH = 0.05  # how far outside a person's box their points may lie, in its longer sides
_SIDES = ("left", "right")

_PointsByName = dict[tuple[str, str | None], Point]  # by name and side


def add_person(draft: Draft, person: Region, points: list[Point], figure: int, schema: Schema) -> None:
    """A part that cannot be boxed in full may still be in the picture, so the image lists it as unlabelled."""
    named: _PointsByName = {}
    for point in points:
        first = named.setdefault((point.label.name, point.label.side), point)
        if first[:3] != point[:3]:
            message = f"one person has two {point.label.name} points; add left or right, or give each person a group id"
            draft.findings.append(error("repeated-joint", message, first.shape, point.shape))
    draft.findings += _wrongly_sided(named.values(), schema)

    margin = max(1.0, _LEAST_MARGIN * longer_side(extent(points))) if points else 1.0
    limbs, unboxed_parts = [], set()
    for index, part in enumerate(schema.parts):
        rules, is_placed = schema.box_rules.get(index, []), False
        for side in _SIDES if part.role == "limb" else (None,):
            joints = _joints_on_side(named, index, side, schema)
            if part.role != "limb":
                box = ruled_box(rules, points, margin)
            else:
                box = box_round(index, joints, schema, margin) if len(joints) > 1 else None
            if box is None:
                unboxed_parts.add(index)
                is_its_own = any(point.label.side == side for point in joints.values())
                if not joints or not (is_its_own or (side == _SIDES[-1] and not is_placed)):
                    continue  # a lone joint that names no side is kept once
                box = _stub_box(person, [*joints.values()], points, {n for rule in rules for n in rule.needs})
            is_placed = True
            box = enclosing([box, extent(joints.values())]) if joints else box
            label = Label("part", part.name, index)
            limbs.append(Region(box, label, person.shape, None, figure, person.score, joints, derived=True))
    if limbs:
        draft.limbs += limbs
        draft.unlabelled_parts |= unboxed_parts
    else:
        draft.ignored.append(person.box)


def _stub_box(person: Region, joints: list[Point], points: list[Point], helpful_names: set[str]) -> Box:
    """Round the joints, and those of the person's other points that a rule for the part would have used."""
    helpful = [point for point in points if point.label.name in helpful_names]
    return extent(joints + helpful, max(1.0, _STUB_MARGIN * longer_side(person.box)))


def _joints_on_side(named: _PointsByName, part: int, side: str | None, schema: Schema) -> dict[int, Point]:
    """By slot. A shared joint that names no side serves both."""
    joints = {}
    for slot in schema.parts[part].slots:
        joint = schema.joints[slot]
        if (joint.name, side) in named:
            joints[slot] = named[joint.name, side]
        elif joint.shared and (joint.name, None) in named:
            joints[slot] = named[joint.name, None]
    return joints


def _wrongly_sided(points: Iterable[Point], schema: Schema) -> Iterator[Finding]:
    """A limb's joints need a side and no others take one. A shared joint may do either."""
    for point in points:
        if point.label.meaning != "joint":
            continue
        joint = schema.joints[point.label.position]
        needs_side = schema.parts[point.label.places[0].part].role == "limb"
        if len(point.label.places) > 1:
            message = f"a person's {joint.name} could be of several parts; relabel it, or draw their regions"
            yield error("ambiguous-point", message, point.shape)
        elif not joint.shared and needs_side != bool(point.label.side):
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
