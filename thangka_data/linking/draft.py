"""Labels as a source gives them: not yet checked against their image, and still knowing which shape they were."""

import struct
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from thangka_data.core.annotation import LEAST_SIDE, Annotation
from thangka_data.core.packing import STEPS, PackedAnnotation
from thangka_data.errors import Finding
from thangka_data.linking.labels import Label

MAX_SHAPES = 20_000
MAX_COORDINATE = 1e7
Box = tuple[float, float, float, float]  # x1, y1, x2, y2
Frame = Literal["upright", "stored", "unknown"]  # what the writer does with EXIF orientation


class Point(NamedTuple):
    x: float
    y: float
    visibility: int
    label: Label
    shape: int
    group: int | None = None

    def within(self, part: int) -> "Point":
        """As a joint of this part, which is one of its label's."""
        return self._replace(label=self.label.within(part) or self.label)


@dataclass(slots=True)
class Region:
    box: Box
    label: Label  # once assembled, `label.position` is the part
    shape: int
    group: int | None = None
    figure: int | None = None
    score: float | None = None
    joints: dict[int, Point] = field(default_factory=dict)  # by slot
    outline: list[tuple[float, float]] | None = None  # a polygon's corners
    derived: bool = False  # the box is ours, made from the joints


class Skeleton(NamedTuple):
    """Points that are known to belong together, but not to which region."""

    points: list[Point]
    label: Label | None  # of their part, if the source says
    shape: int
    group: int | None = None
    figure: int | None = None


@dataclass
class Draft:
    image: str = ""  # a path
    embedded: bytes | None = None
    declared_wh: tuple[int, int] | None = None
    frame: Frame = "unknown"
    limbs: list[Region] = field(default_factory=list)
    ignored: list[Box] = field(default_factory=list)
    unlabelled_parts: set[int] = field(default_factory=set)
    unlabelled_joints: set[int] = field(default_factory=set)
    unreviewed: bool = False  # a model's prediction that nobody has ticked as reviewed
    edited: bool = False  # an unreviewed prediction that someone has changed
    complete: bool = False  # the source says that nothing is left to label, so with no limbs it is a background image
    split: str | None = None
    tags: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)
    shape_points: list[Any] = field(default_factory=list)  # by shape, unchecked, where shapes are more than limbs

    def annotation(self, size_wh: tuple[int, int], slots: int) -> Annotation:
        keypoints = np.zeros((len(self.limbs), slots, 3))
        for row, limb in enumerate(self.limbs):
            for slot, point in limb.joints.items():
                keypoints[row, slot] = point[:3]
        scores = [limb.score for limb in self.limbs]
        return Annotation(
            size_wh,
            np.array([limb.box for limb in self.limbs], float).reshape(-1, 4),
            np.array([limb.label.position for limb in self.limbs], int),
            keypoints,
            np.array([limb.figure for limb in self.limbs], int),
            np.array(self.ignored, float).reshape(-1, 4),
            None if None in scores else np.array(scores, float),
            frozenset(self.unlabelled_parts),
            frozenset(self.unlabelled_joints),
            tuple(sorted(self.tags)),
        )

    def packed(self, size_wh: tuple[int, int], slots: int) -> PackedAnnotation | None:
        """As `pack(self.annotation(...).clipped())` in a fifth of the time; None if there is anything to clip."""
        width, height = size_wh
        limbs, joints = list[int](), list[int]()
        for x1, y1, x2, y2 in (*(limb.box for limb in self.limbs), *self.ignored):
            if not (0 <= x1 <= x2 - LEAST_SIDE and x2 <= width and 0 <= y1 <= y2 - LEAST_SIDE and y2 <= height):
                return None
        for row, limb in enumerate(self.limbs):
            x1, y1, x2, y2 = limb.box
            limbs += limb.label.position, limb.figure or 0
            limbs += round(x1 * STEPS), round(y1 * STEPS), round(x2 * STEPS), round(y2 * STEPS)
            for slot in sorted(limb.joints):
                x, y, visibility, _, _, _ = limb.joints[slot]
                if 0 <= x <= width and 0 <= y <= height:
                    joints += row * slots + slot, round(x * STEPS), round(y * STEPS), visibility
        ignored = [round(value * STEPS) for box in self.ignored for value in box]
        return PackedAnnotation(
            size_wh,
            struct.pack(f"<{len(limbs)}i", *limbs),
            struct.pack(f"<{len(joints)}i", *joints),
            struct.pack(f"<{len(ignored)}i", *ignored),
            tuple(sorted(self.unlabelled_parts)),
            tuple(sorted(self.unlabelled_joints)),
            tuple(sorted(self.tags)),
        )


def are_coordinates(values: list[float]) -> bool:
    try:
        return sum(map(abs, values)) < MAX_COORDINATE * len(values)
    except TypeError:
        return False


def declared_size(width: object, height: object) -> tuple[int, int] | None:
    """Writers that do not know the size leave it out, or put null or -1."""
    if isinstance(width, int | float) and isinstance(height, int | float) and min(width, height) >= 1:
        return round(width), round(height)
    return None


def distance_outside(box: Box, x: float, y: float) -> float:
    return max(box[0] - x, x - box[2], box[1] - y, y - box[3], 0.0)


def longer_side(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1])
