"""One shape of a Labelme file."""

import math
import re
from typing import Any

from thangka_data.core.annotation import HIDDEN, VISIBLE
from thangka_data.errors import ThangkaError
from thangka_data.formats.labelme_marks import Marks
from thangka_data.linking.draft import Box, Point, Region, Skeleton, are_coordinates
from thangka_data.linking.labels import Label, Place, Vocabulary

AREAS = {"rectangle", "polygon", "oriented_rectangle", "rotation", "quadrilateral", "mask", "circle"}
STRIPS = {"line", "linestrip", "points"}
_FIGURE = re.compile(r"\bfigure\s*=\s*(\d{1,9})", re.IGNORECASE)


class UnknownPointError(ThangkaError):
    """Whether that is a mistake depends on the file's other shapes."""


def kind_of(shape: dict[str, Any]) -> str:
    """Its `shape_type`, but "point" for whatever type has stood for a single point."""
    kind = shape.get("shape_type") or "polygon"
    if kind in ("point", "points", "polygon") and len(shape["points"]) == 1:
        return "point"
    return "points" if kind == "point" else str(kind)


def group_of(shape: dict[str, Any]) -> int | None:
    group = shape.get("group_id")
    if type(group) is int:
        return group
    return None if group in (None, "") else int(str(group).removesuffix(".0"))


def box_of(corners: list[list[float]], kind: str) -> Box:
    if kind == "circle":
        (x, y), radius = corners[0], math.dist(*corners)
        return x - radius, y - radius, x + radius, y + radius
    xs, ys = zip(*corners)
    return min(xs), min(ys), max(xs), max(ys)


def parse_shape(shape: dict[str, Any], index: int, vocabulary: Vocabulary, marks: Marks) -> Point | Region | Skeleton:
    text, corners, kind, group = shape["label"], shape["points"], kind_of(shape), group_of(shape)
    values = [value for x, y in corners for value in (x, y)]
    if not values or not are_coordinates(values) or type(text) is not str:
        raise ValueError
    label = vocabulary.parse(text, kind == "point")
    if kind == "point":
        if label is None:
            raise UnknownPointError(text)
        visibility = marks.visibility(shape)
        return Point(values[0], values[1], min(visibility, HIDDEN) if label.hidden else visibility, label, index, group)
    if label is None:
        raise ThangkaError(vocabulary.advice(text, False), "unknown-label")
    stated, score = _FIGURE.search(shape.get("description") or ""), shape.get("score")
    figure = int(stated[1]) if stated else None
    if kind in AREAS or label.meaning == "passed over":
        outline = corners if kind == "polygon" and len(corners) > 2 else None
        score = None if score is None else float(score)
        return Region(box_of(corners, kind), label, index, group, figure, score, outline=outline)
    joints = _joints_of(label, vocabulary) if kind in STRIPS else []
    if len(joints) != len(corners):
        strip = f", or a linestrip through its {len(joints)} joints" if joints else ""
        message = f"{text[:40]!r} is drawn as {kind[:40]!r} of {len(corners)} points; draw a rectangle or a polygon"
        raise ThangkaError(message + strip, "shape-type")
    points = [Point(x, y, VISIBLE, joint, index, group) for (x, y), joint in zip(corners, joints)]
    return Skeleton(points, label, index, group, figure)


def _joints_of(part: Label, vocabulary: Vocabulary) -> list[Label]:
    """In order, each with the side and the number of its part."""
    schema = vocabulary.schema
    slots = schema.parts[part.position].slots if part.meaning == "part" else ()
    places = [Place(part.position, slot, schema.joint_names[slot]) for slot in slots]
    return [Label("joint", place.name, place.slot, part.side, part.number, places=(place,)) for place in places]
