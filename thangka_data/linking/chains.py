"""The chains that a region could hold: one point, or none, for each of its joints."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from thangka_data.core.annotation import contains
from thangka_data.core.schema import Part, Schema
from thangka_data.linking.draft import Point, Region, longer_side

NO_POINT = -1
_REACH = 0.1  # how far outside its region a point may lie, in the region's longer sides
_SIDE_CODES = {"left": 0, "right": 1, None: None}


class TooManyChainsError(Exception):
    """Telling these points apart would take too much time or memory."""


@dataclass
class Candidates:
    """Regions of one part that compete for points. Coincident points count as one, with duplicates."""

    part: Part
    regions: list[Region]
    points: list[Point]
    duplicates: list[list[Point]]  # for each of `points`, all that lie there, itself included
    points_xy: np.ndarray  # (P + 1, 2); the last row, which NO_POINT indexes, is NaN
    chains: np.ndarray  # (C, J) indices into `points`. Each region's are together, and its emptiest is last
    region_of_chain: np.ndarray  # (C,)
    mixed_numbers: np.ndarray  # (C,) whether the chain has a shared point that is numbered for another limb


def list_candidates(regions: list[Region], loose: list[Point], schema: Schema, max_chains: int) -> Candidates:
    """Joints that a region already has are in all of its chains."""
    part = schema.parts[regions[0].label.position]
    placed = [point for region in regions for point in region.joints.values()]
    duplicates = _coincident(placed + loose)
    points = [max(same, key=lambda point: point.visibility) for same in duplicates]
    index_of = {point: index for index, same in enumerate(duplicates) for point in same}
    points_xy = np.array([*(point[:2] for point in points), (np.nan, np.nan)])

    options = []
    for region in regions:
        near = np.flatnonzero(contains(_reach(region), points_xy)).tolist()
        nearby = {index: points[index] for index in near}
        options.append([_joint_options(region, slot, nearby, index_of, schema) for slot in part.slots])
        max_chains -= math.prod(map(len, options[-1]))
        if max_chains < 0:
            raise TooManyChainsError

    chains = [_combinations(region_options) for region_options in options]
    region_of_chain = np.repeat(np.arange(len(regions)), [len(region_chains) for region_chains in chains])
    mixed_numbers = np.zeros(len(region_of_chain), bool)
    candidates = Candidates(
        part, regions, points, duplicates, points_xy, np.concatenate(chains), region_of_chain, mixed_numbers
    )
    if any(point.label.side or point.label.number is not None for point in points):
        _drop_contradictions(candidates, schema)
    return candidates


def labels_agree(region: Region, point: Point, shared: bool) -> bool:
    """A `shared` point can carry the number of only one of its limbs, so its number rules out none."""
    return (
        point.group in (None, region.group)
        and same_or_unstated(region.label.side, point.label.side)
        and (shared or same_or_unstated(region.label.number, point.label.number))
    )


def same_or_unstated(first: object, second: object) -> bool:
    return first is None or second is None or first == second


def _coincident(points: list[Point]) -> list[list[Point]]:
    by_place: dict[object, list[Point]] = defaultdict(list)
    for point in points:
        by_place[round(point.x, 1), round(point.y, 1), point.label._replace(hidden=False), point.group].append(point)
    return list(by_place.values())


def _reach(region: Region) -> np.ndarray:
    x1, y1, x2, y2 = region.box
    margin = _REACH * longer_side(region.box)
    return np.array([x1 - margin, y1 - margin, x2 + margin, y2 + margin])


def _joint_options(
    region: Region, slot: int, nearby: dict[int, Point], index_of: dict[Point, int], schema: Schema
) -> list[int]:
    if slot in region.joints:
        return [index_of[region.joints[slot]]]
    shared = schema.joints[slot].shared
    options = [
        index for index, point in nearby.items() if point.label.position == slot and labels_agree(region, point, shared)
    ]
    if region.label.number is not None:
        options = [index for index in options if nearby[index].label.number == region.label.number] or options
    return [*options, NO_POINT]


def _combinations(options: list[list[int]]) -> np.ndarray:
    """(C, J): every way to take one option for each joint."""
    grid = np.empty([*map(len, options), len(options)], np.int32)
    for joint, along_its_axis in enumerate(np.ix_(*options)):
        grid[..., joint] = along_its_axis
    return grid.reshape(-1, len(options))


def _drop_contradictions(candidates: Candidates, schema: Schema) -> None:
    """The points of a chain must agree in side and, unless they are shared, in number."""
    labels = [point.label for point in candidates.points]
    sides = np.array([*(_SIDE_CODES[label.side] for label in labels), None], float)
    numbers = np.array([*(label.number for label in labels), None], float)
    unshared = ~schema.shared[list(candidates.part.slots)]
    chains, region_of_chain = candidates.chains, candidates.region_of_chain

    agrees = ~_differ(sides[chains]) & ~_differ(numbers[chains[:, unshared]])
    region_can_agree = np.bincount(region_of_chain, agrees) > 0  # not if its groups put left and right together
    kept = agrees | ~region_can_agree[region_of_chain]
    candidates.chains = chains[kept]
    candidates.region_of_chain = region_of_chain[kept]
    candidates.mixed_numbers = _differ(numbers[chains[kept]])


def _differ(values: np.ndarray) -> np.ndarray:
    """For each row, whether it holds two different values, NaN aside."""
    return np.fmin.reduce(values, axis=1, initial=np.inf) < np.fmax.reduce(values, axis=1, initial=-np.inf)
