"""Splitting whole-person skeletons into limbs, by joint name."""

import math
from collections import defaultdict
from itertools import pairwise

from thangka_data.core.schema import BoxRule, Schema
from thangka_data.errors import error
from thangka_data.linking.draft import Box, Draft, Point, Region, distance_outside, longer_side
from thangka_data.linking.labels import Label

LIMB_MARGIN = 0.11  # of a limb's length: the median on labelled paintings
_LEAST_MARGIN = 0.02  # of the person's size, for limbs that point at the camera
_SIDES = ("left", "right")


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
            return (x1 + x2) / 2 - half, (y1 + y2) / 2 - half, (x1 + x2) / 2 + half, (y1 + y2) / 2 + half
    return None


def add_person(draft: Draft, person: Region, points: list[Point], figure: int, schema: Schema) -> None:
    """A part that cannot be boxed may still be in the picture, so the image lists it as unlabelled."""
    named: dict[tuple[str, str | None], Point] = {}
    for point in points:
        first = named.setdefault((point.label.name, point.label.side), point)
        if first[:3] != point[:3]:
            message = f"one person has two {point.label.name} points; add left or right, or give each person a group id"
            draft.findings.append(error("repeated-joint", message, first.shape, point.shape))
    margin = max(1.0, _LEAST_MARGIN * longer_side(_extent(points, 0))) if points else 0
    limbs, lacking = [], set()
    for index, part in enumerate(schema.parts):
        for side in _SIDES if part.role == "limb" else (None,):
            shared = [slot for slot in part.slots if schema.joints[slot].shared]
            wanted = [*((slot, None) for slot in shared), *((slot, side) for slot in part.slots)]
            joints = {slot: found for slot, on in wanted if (found := named.get((schema.joint_names[slot], on)))}
            if part.role == "limb":
                box = limb_box([joints[slot] for slot in sorted(joints)], margin) if len(joints) > 1 else None
            else:
                box = _ruled_box(schema.box_rules.get(index, []), points, margin)
            if box is None:
                lacking.add(index)
                continue
            x1, y1, x2, y2 = _extent(list(joints.values()), 0) if joints else box
            box = min(box[0], x1), min(box[1], y1), max(box[2], x2), max(box[3], y2)
            limbs.append(Region(box, Label("part", part.name, index), person.shape, None, figure, person.score, joints))
    for (name, side), point in named.items():
        joint = schema.joints[point.label.position] if point.label.meaning == "joint" else None
        if joint and not joint.shared and (side is None) == (schema.parts[joint.part].role == "limb"):
            message = f"a person's {name} {'takes no' if side else 'needs a'} side; relabel it, or draw limb regions"
            draft.findings.append(error("orphan-point", message, point.shape))
    if limbs:
        draft.limbs += limbs
        draft.unlabelled_parts |= lacking
    else:
        draft.ignored.append(person.box)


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
            owners = [one for one in owners if distance_outside(one.box, *point[:2]) <= 0.05 * longer_side(one.box)]
        if len(owners) == 1:
            owned[owners[0].shape].append(point)
            continue
        kind, how_many = ("ambiguous-point", "several people") if owners else ("orphan-point", "no person")
        message = f"this {point.label.name} lies in {how_many}; give each person and their points one group id"
        draft.findings.append(error(kind, message, point.shape))
    for figure, person in enumerate(people):
        add_person(draft, person, owned[person.shape], figure, schema)
    draft.unlabelled_joints |= set(range(len(schema.joints))) - {point.label.position for point in points}
