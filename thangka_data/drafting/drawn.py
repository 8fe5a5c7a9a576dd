"""The classes of files that list none: a point is a joint of the regions that it is grouped with, or lies in."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from thangka_data.core.annotation import contains
from thangka_data.core.names import HIDDEN_WORDS
from thangka_data.drafting.classes import Classes, is_ignore_label
from thangka_data.formats.labelme_shapes import AREAS, STRIPS, typed_shapes
from thangka_data.linking.draft import Box

_BOXLESS = "object"  # the class of points that lie in no region
_NUMBERED = re.compile(r"(.+?)[\s_-]+(\d+)")
_HIDDEN_SUFFIX = re.compile(rf"(?<=.)[\s_-]+({'|'.join(sorted(HIDDEN_WORDS))})$", re.IGNORECASE)


class Shape(NamedTuple):
    label: str
    kind: str
    box: Box
    group: int | None = None
    corners: int = 1


def labelme_shapes(document: dict[str, Any]) -> list[Shape]:
    typed = typed_shapes(document["shapes"] or [])
    return [Shape(s.label, s.kind(), s.box(), s.group(), len(s.points)) for s in typed if s]


@dataclass
class Drawings:
    """Counts over all files."""

    classes: Classes
    rectangles: Counter[str] = field(default_factory=Counter)  # by class
    strips: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))  # by class, the numbers of corners
    homes: dict[str, Counter[frozenset[str]]] = field(default_factory=lambda: defaultdict(Counter))  # by joint

    def add(self, shapes: list[Shape]) -> None:
        """The shapes of one image."""
        self.classes.ignored |= {shape.label: None for shape in shapes if is_ignore_label(shape.label)}
        areas, points = _without_numbers(
            [shape for shape in shapes if shape.kind in AREAS and shape.label not in self.classes.ignored],
            [shape._replace(label=_HIDDEN_SUFFIX.sub("", shape.label)) for shape in shapes if shape.kind == "point"],
        )
        names = [self.classes.spelling(area.label, False) for area in areas]
        grouped = defaultdict(list)
        for index, (area, name) in enumerate(zip(areas, names)):
            self.classes.add(name, ())
            self.rectangles[name] += area.kind == "rectangle"
            grouped[area.group].append(index)
        boxes = np.array([area.box for area in areas], float).reshape(-1, 4)
        for point in points:
            holders = set(np.flatnonzero(contains(boxes, np.array(point.box))).tolist())
            if point.group is not None and (members := grouped.get(point.group)):
                holders = holders.intersection(members) or set(members)
            self.homes[self.classes.spelling(point.label, True)][frozenset(names[index] for index in holders)] += 1
        for shape in shapes:
            if shape.kind in STRIPS:
                self.strips[self.classes.spelling(shape.label, False)].add(shape.corners)

    def finish(self) -> None:
        """Add what was counted to `classes`."""
        homeless = []
        for joint, homes in self.homes.items():
            for name in (owners := self._owners(homes)):
                self.classes.add(name, [joint])
            if not owners:
                homeless.append(joint)
        if len(homeless) > 1:
            self.classes.add(_BOXLESS, homeless)
        else:  # a single point makes no box
            self.classes.passed_over |= dict.fromkeys(homeless)
        for name, counts in self.strips.items():
            if len(counts) > 1:
                self.classes.passed_over[name] = None
            elif not self.classes.joints.get(name):
                joints = [f"{name}_{number}" for number in range(1, min(counts) + 1)]
                self.classes.add(name, joints, pairwise(joints))

    def _owners(self, homes: Counter[frozenset[str]]) -> list[str]:
        """The classes that have held a joint alone. Failing any, the one that has held it most, and best as a box."""
        if sure := sorted(name for names in homes if len(names) == 1 for name in names):
            return sure
        held = Counter(name for names in homes.elements() for name in sorted(names))
        return [max(held, key=lambda name: (held[name], self.rectangles[name]))] if held else []


def _without_numbers(areas: list[Shape], points: list[Shape]) -> tuple[list[Shape], list[Shape]]:
    """`dog_2` and `nose_2` are of the second dog if every point has a region's number. Else numbers are names."""
    numbers = {match[2] for area in areas if (match := _NUMBERED.fullmatch(area.label))}
    if not all((match := _NUMBERED.fullmatch(point.label)) and match[2] in numbers for point in points):
        return areas, points

    def stripped(shape: Shape) -> Shape:
        match = _NUMBERED.fullmatch(shape.label)
        return shape._replace(label=match[1]) if match and points else shape

    return list(map(stripped, areas)), list(map(stripped, points))
