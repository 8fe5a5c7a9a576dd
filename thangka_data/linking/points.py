"""Giving each point to its limb."""

import time
from collections import defaultdict
from collections.abc import Iterator

from thangka_data.core.schema import Schema
from thangka_data.errors import Finding, error
from thangka_data.linking.boxes import box_round, extent
from thangka_data.linking.chains import Candidates, TooManyChainsError, list_candidates, same_or_unstated
from thangka_data.linking.costs import chain_costs, measure_unevenness
from thangka_data.linking.draft import Point, Region, longer_side
from thangka_data.linking.figures import FigureBoxes
from thangka_data.linking.labels import Label
from thangka_data.linking.matching import REMEDY, match_points
from thangka_data.linking.owners import choose_parts

MAX_CHAINS = 2_000_000  # in one file
_MAX_SOLVER_SECONDS = 20

_RegionsByGroup = dict[tuple[int, int | None], list[Region]]  # by part and group; under None, all of that part


def link(limbs: list[Region], points: list[Point], schema: Schema) -> list[Finding]:
    """Fill in `joints` on the limbs. A point's candidates are the regions of its part in its group, or in any.

    Joints that have none get a new limb, if there is no doubt that they make one.
    """
    findings: list[Finding] = []
    if any(len(point.label.places) > 1 for point in points):
        points, findings = choose_parts(limbs, points)
    regions: _RegionsByGroup = defaultdict(list)
    for limb in limbs:
        regions[limb.label.position, None].append(limb)
        if limb.group is not None:
            regions[limb.label.position, limb.group].append(limb)
    undecided: dict[int, list[Point]] = defaultdict(list)
    orphans = []
    for point in points:
        part = point.label.places[0].part
        possible = regions.get((part, point.group), ())
        if len(possible) > 1:
            undecided[part].append(point)
        elif not possible:
            orphans.append(point)
        elif conflict := _attach(point, possible[0]):
            findings.append(conflict)
    if undecided:
        findings += _link_by_geometry(limbs, regions, undecided, schema)
    return findings + _box_orphans(limbs, orphans, schema) if orphans else findings


def _box_orphans(limbs: list[Region], orphans: list[Point], schema: Schema) -> list[Finding]:
    """Where other limbs of the part have boxes, a wrong group is likelier, unless no joint is missing anywhere."""
    drawn = {limb.label.position for limb in limbs}
    waiting = {limb.label.position for limb in limbs if not limb.joints}
    findings = []
    for parts, points in _bundles(orphans):
        if len(parts) > 1:
            names = " or a ".join(schema.part_names[part] for part in parts)
            message = f"these points could be of a {names}; draw a box round them"
            findings.append(error("ambiguous-point", message, *(point.shape for point in points)))
            continue
        part, first = schema.parts[parts[0]], points[0]
        label = Label("part", part.name, parts[0], first.label.side)
        limb = Region(extent(points), label, first.shape, first.group, derived=True)
        is_whole = len(points) >= len(part.slots) and parts[0] not in waiting
        if longer_side(limb.box) < 1 or (parts[0] in drawn and not is_whole):
            findings += [_orphan(point, part.name) for point in points]
            continue
        findings += filter(None, (_attach(point.within(parts[0]), limb) for point in points))
        limb.box = box_round(parts[0], limb.joints, schema)
        limbs.append(limb)
    return findings


def _bundles(points: list[Point]) -> Iterator[tuple[list[int], list[Point]]]:
    """The points that agree in group, number, side and part, with the parts that they could be of."""
    alike: dict[object, list[Point]] = defaultdict(list)
    for point in points:
        alike[point.group, point.label.number, point.label.side].append(point)
    for members in alike.values():
        parts = [tuple(place.part for place in point.label.places) for point in members]
        common = tuple(part for part in parts[0] if all(part in own for own in parts))
        by_parts: dict[tuple[int, ...], list[Point]] = defaultdict(list)
        for point, own in zip(members, parts):
            by_parts[common or own].append(point)
        yield from ((list(own), bundle) for own, bundle in by_parts.items())


def _orphan(point: Point, part: str) -> Finding:
    where = "in the file" if point.group is None else f"in group {point.group}"
    message = f"this {point.label.name} has no {part} region {where}; draw one, or regroup it"
    return error("orphan-point", message, point.shape)


def _attach(point: Point, region: Region) -> Finding | None:
    """Returns what is wrong with the point there, if anything."""
    first = region.joints.setdefault(point.label.position, point)
    if first is not point and first[:3] != point[:3]:
        message = f"one {region.label.name} has two {point.label.name} points; delete or regroup one"
        return error("repeated-joint", message, first.shape, point.shape)
    if region.label.side and not same_or_unstated(region.label.side, point.label.side):
        message = f"a {point.label.side} {point.label.name} is on a limb of the other side; relabel or regroup it"
        return error("side-conflict", message, region.shape, point.shape)
    return None


def _link_by_geometry(
    limbs: list[Region], regions: _RegionsByGroup, undecided: dict[int, list[Point]], schema: Schema
) -> list[Finding]:
    all_candidates: list[Candidates] = []
    chains_left = MAX_CHAINS
    for part, points in undecided.items():
        for group, members in _by_group(points).items():
            try:
                all_candidates.append(list_candidates(regions[part, group], members, schema, chains_left))
            except TooManyChainsError:
                return [_too_many(schema.part_names[part])]
            chains_left -= len(all_candidates[-1].chains)

    figures = FigureBoxes(limbs, schema)
    unevenness = measure_unevenness(all_candidates)
    deadline = time.monotonic() + _MAX_SOLVER_SECONDS
    findings = []
    for candidates in all_candidates:
        try:
            findings += match_points(candidates, chain_costs(candidates, figures, unevenness), schema, deadline)
        except TooManyChainsError:
            return [*findings, _too_many(candidates.part.name)]
    return findings


def _by_group(points: list[Point]) -> dict[int | None, list[Point]]:
    """One point without a group could go to any region, so all must then be matched together."""
    groups: dict[int | None, list[Point]] = defaultdict(list)
    for point in points:
        groups[point.group].append(point)
    return {None: points} if None in groups else groups


def _too_many(part: str) -> Finding:
    return error("limit", f"too many {part} regions overlap to tell their points apart; {REMEDY}")
