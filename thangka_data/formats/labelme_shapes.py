"""The shapes of a Labelme file, each by itself."""

import math
import re
from contextlib import suppress
from typing import Annotated, Any

import msgspec

from thangka_data.core.annotation import HIDDEN, VISIBLE
from thangka_data.errors import ThangkaError
from thangka_data.linking.draft import MAX_COORDINATE, Box, Point, Region, Skeleton
from thangka_data.linking.labels import Label, Place, Vocabulary

AREAS = {"rectangle", "polygon", "oriented_rectangle", "rotation", "quadrilateral", "mask", "circle"}
STRIPS = {"line", "linestrip", "points"}
_FIGURE = re.compile(r"\bfigure\s*=\s*(\d{1,9})", re.IGNORECASE)
_Coordinate = Annotated[float, msgspec.Meta(gt=-MAX_COORDINATE, lt=MAX_COORDINATE)]


class Shape(msgspec.Struct, gc=False):
    label: str
    points: Annotated[list[tuple[_Coordinate, _Coordinate]], msgspec.Meta(min_length=1)]
    shape_type: str | None = None
    group_id: int | float | str | None = None
    description: Any = None
    flags: Any = None
    attributes: Any = None
    difficult: Any = None
    score: Any = None
    mask: Any = None

    def kind(self) -> str:
        """Its type, but "point" for whatever type has stood for a single point."""
        kind = self.shape_type or "polygon"
        if len(self.points) == 1 and kind in ("point", "points", "polygon"):
            return "point"
        return "points" if kind == "point" else kind

    def group(self) -> int | None:
        if self.group_id is None or type(self.group_id) is int:
            return self.group_id
        return None if self.group_id == "" else int(str(self.group_id).removesuffix(".0"))

    def box(self) -> Box:
        if self.shape_type == "circle":
            (x, y), radius = self.points[0], math.dist(*self.points)
            return x - radius, y - radius, x + radius, y + radius
        xs, ys = zip(*self.points)
        return min(xs), min(ys), max(xs), max(ys)


_SHAPES = list[Shape]


def typed_shapes(shapes: list[Any]) -> list[Shape | None]:
    """None for each that is malformed."""
    with suppress(msgspec.ValidationError):
        return [*msgspec.convert(shapes, _SHAPES)]
    return [None] if len(shapes) == 1 else [typed for shape in shapes for typed in typed_shapes([shape])]


def parse_point(shape: Shape, index: int, label: Label, visibility: int) -> Point:
    x, y = shape.points[0]
    return Point(x, y, min(visibility, HIDDEN) if label.hidden else visibility, label, index, shape.group())


def parse_outline(shape: Shape, index: int, vocabulary: Vocabulary) -> Region | Skeleton:
    """For any shape but a point."""
    text, corners, kind, group = shape.label, shape.points, shape.kind(), shape.group()
    label = vocabulary.parse(text, False)
    if label is None and (kind in AREAS or kind in STRIPS):
        raise ThangkaError(vocabulary.advice(text, False), "unknown-label")
    stated = _FIGURE.search(shape.description or "")
    figure = int(stated[1]) if stated else None
    if label and (kind in AREAS or label.meaning == "passed over"):
        outline = corners if kind == "polygon" and len(corners) > 2 else None
        score = None if shape.score is None else float(shape.score)
        return Region(shape.box(), label, index, group, figure, score, {}, outline)
    joints = _joints_of(label, vocabulary) if label and kind in STRIPS else []
    if len(joints) != len(corners):
        other = f"a linestrip through its {len(joints)} joints" if joints else "a single point"
        message = f"{text[:40]!r} is drawn as {kind[:40]!r}; draw a rectangle, a polygon or {other}"
        raise ThangkaError(message, "shape-type")
    points = [Point(x, y, VISIBLE, joint, index, group) for (x, y), joint in zip(corners, joints)]
    return Skeleton(points, label, index, group, figure)


def _joints_of(part: Label, vocabulary: Vocabulary) -> list[Label]:
    """In order, each with the side and the number of its part."""
    schema = vocabulary.schema
    slots = schema.parts[part.position].slots if part.meaning == "part" else ()
    places = [Place(part.position, slot, schema.joint_names[slot]) for slot in slots]
    return [Label("joint", place.name, place.slot, part.side, part.number, places=(place,)) for place in places]
