"""Labels as a source gives them: not yet checked against their image, and still knowing which shape they were."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from thangka_data.core.annotation import Annotation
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
    outline: list[list[float]] | None = None  # a polygon's corners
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
