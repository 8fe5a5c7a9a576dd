"""Boxes for joints that come without one."""

import math
from collections.abc import Collection, Iterable
from itertools import pairwise

from thangka_data.core.schema import BoxRule, Schema
from thangka_data.linking.draft import Box, Point, longer_side

LIMB_MARGIN = 0.11  # of a limb's length: the median on labelled paintings
_MARGIN = 0.1  # of the longer side of the joints' extent, for parts that are no limb


def extent(points: Collection[Point], margin: float = 0) -> Box:
    xs, ys = [point.x for point in points], [point.y for point in points]
    return min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin


def enclosing(boxes: Iterable[Box]) -> Box:
    x1, y1, x2, y2 = zip(*boxes)
    return min(x1), min(y1), max(x2), max(y2)


def box_round(part: int, joints: dict[int, Point], schema: Schema, least_margin: float = 1.0) -> Box:
    """`joints` is by slot, and not empty."""
    points = [joints[slot] for slot in schema.parts[part].slots if slot in joints]
    if schema.parts[part].role == "limb":
        length = sum(math.dist(a[:2], b[:2]) for a, b in pairwise(points))
        return extent(points, max(LIMB_MARGIN * length, least_margin))
    padded = extent(points, max(_MARGIN * longer_side(extent(points)), least_margin))
    return enclosing([padded, ruled_box(schema.box_rules.get(part, []), points, least_margin) or padded])


def ruled_box(rules: list[BoxRule], points: list[Point], margin: float) -> Box | None:
    """By the first rule that applies."""
    names = {point.label.name for point in points}
    for rule in rules:
        used = [point for point in points if point.label.name in rule.needs + rule.also]
        if used and names.issuperset(rule.needs):
            if not rule.square:
                return extent(used, 2 * margin)
            x1, y1, x2, y2 = extent(used)
            half = max(rule.square * math.hypot(x2 - x1, y2 - y1) / 2, margin)
            x, y = (x1 + x2) / 2, (y1 + y2) / 2
            return x - half, y - half, x + half, y + half
    return None
