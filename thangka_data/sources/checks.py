"""Labels that are wrong (errors) or unusual (warnings) in themselves."""

import math
from collections.abc import Iterator
from itertools import pairwise

from thangka_data.core.schema import Part, Schema
from thangka_data.errors import Finding, error, warning
from thangka_data.linking.draft import Draft, Region, distance_outside, longer_side

_SLIGHTLY_OUTSIDE, _FAR_OUTSIDE = 0.03, 0.3  # in the region's longer sides
_ODD_BONE_FACTOR = 4.0
_LEAST_TURN = 0.15  # the nose's distance from the line of the eyes, in eye distances; less is a face in profile


def check(draft: Draft, size_wh: tuple[int, int], schema: Schema) -> Iterator[Finding]:
    width, height = size_wh
    seen: dict[object, int] = {}
    for limb in draft.limbs:
        part = schema.parts[limb.label.position]
        x1, y1, x2, y2 = limb.box
        if x2 - x1 < 1 or y2 - y1 < 1 or x2 < 1 or y2 < 1 or x1 > width - 1 or y1 > height - 1:
            if limb.derived:
                yield warning("outside-image", f"this {part.name} is off the image and is left out", limb.shape)
                continue
            message = (
                f"this {part.name} has no area inside the image; delete it, or restore the image that was labelled"
            )
            yield error("outside-image", message, limb.shape)
            continue
        for point in limb.joints.values():
            x, y = point.x, point.y
            if not (0 <= x <= width and 0 <= y <= height):
                yield warning("outside-image", f"this {point.label.name} is off the image and is left out", point.shape)
            elif not (x1 <= x <= x2 and y1 <= y <= y2):
                distance, side = distance_outside(limb.box, x, y), longer_side(limb.box)
                if distance > _SLIGHTLY_OUTSIDE * side + 1:
                    message = (
                        f"this {point.label.name} lies {distance:.0f} px outside its {part.name}; move or regroup it"
                    )
                    report = error if distance > _FAR_OUTSIDE * side else warning
                    yield report("outside-region", message, *sorted({limb.shape, point.shape}))
        if not limb.joints and not draft.unlabelled_joints.issuperset(part.slots):
            yield warning("no-joints", f"this {part.name} has no joints; add those that can be placed", limb.shape)
        if (first := seen.setdefault((part.name, limb.box), limb.shape)) != limb.shape:
            yield warning(
                "repeated-region", f"two {part.name} regions coincide; delete one if it is a copy", first, limb.shape
            )
        if part.clockwise:
            yield from _check_sides(limb, part)
        if part.bone_ratio and len(limb.joints) == len(part.slots):
            yield from _check_bones(limb, part, part.bone_ratio)


def _check_sides(limb: Region, part: Part) -> Iterator[Finding]:
    a, b, c = map(limb.joints.get, part.clockwise)
    if a and b and c:
        turn = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x)
        if turn < 0 and turn < -_LEAST_TURN * max(math.dist(a[:2], b[:2]), math.dist(a[:2], c[:2])) ** 2:
            message = f"{a.label.name} and {b.label.name} are swapped; left is the figure's own left"
            yield error("swapped-sides", message, *sorted({a.shape, b.shape}))


def _check_bones(limb: Region, part: Part, usual_ratio: float) -> Iterator[Finding]:
    lengths = [math.dist(limb.joints[start][:2], limb.joints[end][:2]) + 1 for start, end in part.bones]
    for first, second in pairwise(lengths):
        if not 1 / _ODD_BONE_FACTOR < second / first / usual_ratio < _ODD_BONE_FACTOR:
            message = f"this {part.name} has bones of {first - 1:.0f} and {second - 1:.0f} px; check its points"
            yield warning("bone-length", message, limb.shape)
