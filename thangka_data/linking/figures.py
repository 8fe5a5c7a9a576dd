"""Giving each limb to its figure."""

from collections import defaultdict
from itertools import count

import numpy as np

from thangka_data.core.schema import Schema
from thangka_data.linking.draft import Region


def number_figures(limbs: list[Region], schema: Schema) -> None:
    """Fill in `figure`: as the limb states it, else as its group names it, else that of the nearest torso."""
    stated = {limb.figure for limb in limbs}
    if None not in stated:
        return
    unused = (number for number in count() if number not in stated)
    groups: dict[int, list[Region]] = defaultdict(list)
    for limb in limbs:
        if limb.group is not None:
            groups[limb.group].append(limb)
    roles = [part.role for part in schema.parts]
    has_bodies = "body" in roles
    for members in groups.values():
        named = {limb.figure for limb in members} - {None}
        torsos = sum(roles[limb.label.position] == "body" for limb in members)
        if len(members) > 1 and len(named) <= 1 and (named or torsos == 1 or not has_bodies):
            _give(members, named.pop() if named else next(unused))
    bodies = [limb for limb in limbs if roles[limb.label.position] == "body" or not has_bodies]
    if len(bodies) <= 1 and len(stated) == 2:  # shapes added to a one-figure prediction join that figure
        _give(limbs, (stated - {None}).pop())
    for body in bodies:
        if body.figure is None:
            body.figure = next(unused)
    if len(bodies) <= 1:
        _give(limbs, bodies[0].figure if bodies else next(unused))
        return
    boxes = np.array([body.box for body in bodies])
    for limb in limbs:
        if limb.figure is None:
            limb.figure = bodies[_nearest(limb, boxes)].figure


def _give(limbs: list[Region], figure: int | None) -> None:
    for limb in limbs:
        if limb.figure is None:
            limb.figure = figure


def _nearest(limb: Region, boxes_xyxy: np.ndarray) -> int:
    """Measured from where the limb starts: a long arm's box may lie nearer to a neighbour."""
    root = np.array(limb.joints[min(limb.joints)][:2]) if limb.joints else np.reshape(limb.box, (2, 2)).mean(0)
    to_edge = np.linalg.norm(root - root.clip(boxes_xyxy[:, :2], boxes_xyxy[:, 2:]), axis=1)
    to_centre = np.linalg.norm(root - (boxes_xyxy[:, :2] + boxes_xyxy[:, 2:]) / 2, axis=1)
    return int(np.argmin(to_edge + 0.1 * to_centre))
