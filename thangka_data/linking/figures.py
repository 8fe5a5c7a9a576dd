"""Giving each limb to its figure."""

import math
from collections import defaultdict
from itertools import count

import numpy as np

from thangka_data.core.annotation import box_centres
from thangka_data.core.schema import Schema
from thangka_data.linking.draft import Box, Region

_UNKNOWN_BOX = (math.nan,) * 4


def number_figures(limbs: list[Region], schema: Schema) -> None:
    """Fill in `figure`: as the limb states it, else as its group names it, else that of the nearest body."""
    _number_without_joints(limbs, schema)
    unnumbered = [limb for limb in limbs if limb.figure is None]
    if unnumbered:
        bodies = _bodies(limbs, schema)
        boxes = np.array([body.box for body in bodies])
        for limb in unnumbered:
            limb.figure = bodies[_nearest(limb, boxes)].figure


class FigureBoxes:
    """The body and the face of each figure, as far as they are known before any point has its limb.

    Making this fills in `figure` on the limbs for which it is known by then.
    """

    def __init__(self, limbs: list[Region], schema: Schema) -> None:
        _number_without_joints(limbs, schema)
        boxes: dict[tuple[int | None, str | None], list[Box]] = defaultdict(list)
        for limb in limbs:
            boxes[limb.figure, schema.parts[limb.label.position].role].append(limb.box)
        self._bodies: dict[int | None, Box] = {}
        self._faces: dict[int | None, Box] = {}
        for (figure, role), bodies in boxes.items():
            if role == "body" and len(bodies) == 1:  # with more, a description was copied and not changed
                self._bodies[figure] = bodies[0]
                if faces := boxes.get((figure, "face")):
                    self._faces[figure] = _main_face(faces, bodies[0])

    def bodies_of(self, limbs: list[Region]) -> np.ndarray:
        """(N, 4), NaN where unknown."""
        return np.array([self._bodies.get(limb.figure, _UNKNOWN_BOX) for limb in limbs])

    def faces_of(self, limbs: list[Region]) -> np.ndarray:
        """(N, 4), NaN where unknown."""
        return np.array([self._faces.get(limb.figure, _UNKNOWN_BOX) for limb in limbs])


def _main_face(faces: list[Box], body: Box) -> Box:
    """The one whose chin is nearest to the top of the body."""
    top = (body[0] + body[2]) / 2, body[1]
    return min(faces, key=lambda face: math.dist(((face[0] + face[2]) / 2, face[3]), top))


def _bodies(limbs: list[Region], schema: Schema) -> list[Region]:
    """In a schema that has no body, every region is one."""
    parts = schema.with_role("body")
    return [limb for limb in limbs if limb.label.position in parts] if parts else limbs


def _number_without_joints(limbs: list[Region], schema: Schema) -> None:
    """Number every body, and every limb whose figure follows from descriptions, from groups or from being alone."""
    stated = {limb.figure for limb in limbs}
    if None not in stated:
        return
    stated.remove(None)
    unused = (number for number in count() if number not in stated)
    for members in _groups_of_several(limbs):
        named = {limb.figure for limb in members} - {None}
        if len(named) == 1:
            _give(members, named.pop())
        elif not named and (len(_bodies(members, schema)) == 1 or not schema.with_role("body")):
            _give(members, next(unused))
    bodies = _bodies(limbs, schema)
    if len(bodies) <= 1 and len(stated) == 1:  # shapes added to a one-figure prediction join that figure
        _give(limbs, next(iter(stated)))
    for body in bodies:
        if body.figure is None:
            body.figure = next(unused)
    if len(bodies) <= 1:
        _give(limbs, bodies[0].figure if bodies else next(unused))


def _groups_of_several(limbs: list[Region]) -> list[list[Region]]:
    groups: dict[int, list[Region]] = defaultdict(list)
    for limb in limbs:
        if limb.group is not None:
            groups[limb.group].append(limb)
    return [members for members in groups.values() if len(members) > 1]


def _give(limbs: list[Region], figure: int | None) -> None:
    for limb in limbs:
        if limb.figure is None:
            limb.figure = figure


def _nearest(limb: Region, boxes_xyxy: np.ndarray) -> int:
    """Measured from where the limb starts: a long arm's box may lie nearer to a neighbour."""
    centre = np.reshape(limb.box, (2, 2)).mean(axis=0)
    root = np.array(limb.joints[min(limb.joints)][:2]) if limb.joints else centre
    to_edge = np.linalg.norm(root - root.clip(boxes_xyxy[:, :2], boxes_xyxy[:, 2:]), axis=1)
    to_centre = np.linalg.norm(root - box_centres(boxes_xyxy), axis=1)
    return int(np.argmin(to_edge + 0.1 * to_centre))
