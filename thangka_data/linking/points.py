"""Giving each point to its limb."""

import time
from collections import defaultdict

from thangka_data.core.schema import Schema
from thangka_data.errors import Finding, error
from thangka_data.linking.chains import Candidates, TooManyChainsError, list_candidates, same_or_unstated
from thangka_data.linking.costs import chain_costs, measure_unevenness
from thangka_data.linking.draft import Point, Region
from thangka_data.linking.figures import FigureBoxes
from thangka_data.linking.matching import REMEDY, match_points

MAX_CHAINS = 2_000_000  # in one file
_MAX_SOLVER_SECONDS = 20

_RegionsByGroup = dict[tuple[int, int | None], list[Region]]  # by part and group; under None, all of that part


def link(limbs: list[Region], points: list[Point], schema: Schema) -> list[Finding]:
    """Fill in `joints` on the limbs. A point's candidates are the regions of its part in its group, or in any."""
    regions: _RegionsByGroup = defaultdict(list)
    for limb in limbs:
        regions[limb.label.position, None].append(limb)
        if limb.group is not None:
            regions[limb.label.position, limb.group].append(limb)
    findings = []
    undecided: dict[int, list[Point]] = defaultdict(list)
    for point in points:
        slot = point.label.position
        part = schema.joints[slot].part
        possible = regions.get((part, point.group), ())
        if len(possible) > 1:
            undecided[part].append(point)
        elif not possible:
            findings.append(_orphan(point, schema.part_names[part]))
        elif conflict := _attach(point, possible[0]):
            findings.append(conflict)
    if undecided:
        findings += _link_by_geometry(limbs, regions, undecided, schema)
    return findings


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
    if not same_or_unstated(region.label.side, point.label.side):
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
