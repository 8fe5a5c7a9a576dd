"""One limb drawn in several pieces, as where a robe crosses it. In Labelme, a label and a group make one instance."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from thangka_data.errors import Finding, error
from thangka_data.linking.boxes import enclosing
from thangka_data.linking.draft import Point, Region, distance_outside
from thangka_data.linking.matching import REMEDY

_MOST_PIECES = 50


def _alike(regions: list[Region]) -> list[list[Region]]:
    """The sets of several regions that have one label and one group."""
    if len({region.group for region in regions}) == len(regions):
        return []
    by_label: dict[object, list[Region]] = defaultdict(list)
    for region in regions:
        if region.group is not None:
            by_label[region.group, region.label].append(region)
    return [same for same in by_label.values() if len(same) > 1]


def join_pieces(regions: list[Region], points: list[Point]) -> list[Region]:
    """A group may also be a figure, whose arms are alike. Each of those has its own joints."""
    if not (alike := _alike(regions)):
        return regions
    group_sizes = Counter(region.group for region in regions)
    points_by_group: dict[int | None, list[Point]] = defaultdict(list)
    for point in points:
        points_by_group[point.group].append(point)
    joined = {region.shape: region for region in regions}
    for pieces in alike:
        first = pieces[0]
        own = [point for point in points_by_group[first.group] if _may_hold(first, point)]
        figures = {piece.figure for piece in pieces} - {None}
        if len(figures) < 2 and _are_one(pieces, own, is_whole_group=len(pieces) == group_sizes[first.group]):
            for piece in pieces[1:]:
                del joined[piece.shape]
            box = enclosing(piece.box for piece in pieces)
            joined[first.shape] = replace(first, box=box, figure=next(iter(figures), None), outline=None)
    return list(joined.values())


def _may_hold(region: Region, point: Point) -> bool:
    if region.label.meaning == "person":
        return True
    return point.label.within(region.label.position) is not None and region.label.side in (None, point.label.side)


def _are_one(pieces: list[Region], points: list[Point], is_whole_group: bool) -> bool:
    names = {(point.label.name, point.label.side) for point in points}
    has_both_sides = len({side for _, side in names} - {None}) > 1 and pieces[0].label.meaning == "part"
    if len(names) < len(points) or has_both_sides:
        return False
    are_polygons = all(piece.outline for piece in pieces)
    if is_whole_group:
        return are_polygons or bool(points)
    holds_all = (all(distance_outside(piece.box, point.x, point.y) == 0 for point in points) for piece in pieces)
    return are_polygons and not any(holds_all)


def possible_pieces(limbs: list[Region]) -> Iterator[Finding]:
    """After linking: polygons of a figure's group that have one set of joints between them may be one limb or two."""
    for same in _alike([limb for limb in limbs if limb.outline and limb.joints]):
        for first, second in combinations(same[:_MOST_PIECES], 2):
            if first.joints.keys().isdisjoint(second.joints):
                message = f"these may be two {first.label.name} regions or pieces of one; {REMEDY}"
                yield error("ambiguous-region", message, first.shape, second.shape)
