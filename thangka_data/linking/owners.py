"""Which region holds what, where nothing but position says: a joint name that parts share, or a whole skeleton."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import TypeVar

import cv2
import numpy as np

from thangka_data.core.annotation import HIDDEN
from thangka_data.errors import Finding, ThangkaError, error
from thangka_data.linking.boxes import extent
from thangka_data.linking.chains import labels_agree
from thangka_data.linking.draft import Point, Region
from thangka_data.linking.matching import REMEDY

Option = TypeVar("Option", bound=Hashable)
_REACH = 0.1  # how far outside its region a point may lie, in the region's longer sides
_MAX_PAIRS = 200_000  # of a region and something that it holds, in one file
_ROUNDS = 10


class Holders:
    """Finds the regions that points lie in or, failing any, near."""

    def __init__(self, regions: Sequence[Region]) -> None:
        self._regions = regions
        self._boxes = np.array([region.box for region in regions], float).reshape(-1, 4)
        self._reaches = _REACH * (self._boxes[:, 2:] - self._boxes[:, :2]).max(axis=1)
        self._pairs_left = _MAX_PAIRS

    def near(self, points: list[Point]) -> dict[int, bool]:
        """By position, the regions that reach all the points, and whether they are wholly inside."""
        overhangs = ((self._boxes - extent(points)) * (1, 1, -1, -1)).max(axis=1)
        near = np.flatnonzero(overhangs <= self._reaches).tolist()
        self._pairs_left -= len(near)
        if self._pairs_left < 0:
            raise ThangkaError(f"too many regions overlap to tell their points apart; {REMEDY}", "limit")
        return {index: overhangs[index] <= 0 and _in_outline(self._regions[index], points) for index in near}


def _in_outline(region: Region, points: list[Point]) -> bool:
    """A hidden joint lies under something else, and so outside its own polygon."""
    if not region.outline:
        return True
    outline = np.array(region.outline, np.float32)
    return all(p.visibility == HIDDEN or cv2.pointPolygonTest(outline, (p.x, p.y), False) >= 0 for p in points)


def closest(is_inside: dict[Option, bool]) -> set[Option]:
    return {option for option, inside in is_inside.items() if inside} or set(is_inside)


def eliminate(options: list[set[Option]]) -> list[set[Option]]:
    """What is the only option of one is no option for the others, unless they have nothing else."""
    for _ in range(_ROUNDS):
        taken = {option for own in options if len(own) == 1 for option in own}
        options, before = [own - taken or own for own in options], options
        if options == before:
            break
    return options


def choose_parts(limbs: list[Region], points: list[Point]) -> tuple[list[Point], list[Finding]]:
    """Narrow labels that several parts know to the part that holds the point. They stay if no such part is drawn."""
    drawn: dict[int | None, set[int]] = defaultdict(set)
    for limb in limbs:
        for group in (None, limb.group):
            drawn[group].add(limb.label.position)
    settled, open_points, options, holders = [], [], [], Holders(limbs)
    for point in points:
        slots = {place.part: place.slot for place in point.label.places if place.part in drawn[point.group]}
        if len(slots) < 2:
            settled.append(point.within(*slots) if slots else point)
            continue
        is_inside = {
            (index, slots[limbs[index].label.position]): inside
            for index, inside in holders.near([point]).items()
            if limbs[index].label.position in slots and labels_agree(limbs[index], point, shared=False)
        }
        open_points.append(point)
        options.append(closest(is_inside))
    findings = []
    for point, own in zip(open_points, eliminate(options)):
        parts = {limbs[index].label.position: limbs[index].label.name for index, _ in sorted(own)}
        if len(parts) == 1:
            settled.append(point.within(*parts))
        elif parts:
            message = f"this {point.label.name} lies in a {' and a '.join(parts.values())}; {REMEDY}"
            findings.append(error("ambiguous-point", message, point.shape))
        else:
            message = f"this {point.label.name} lies in no region that can take it; {REMEDY}"
            findings.append(error("orphan-point", message, point.shape))
    return settled, findings
