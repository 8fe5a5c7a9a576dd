"""Matching points to regions where groups do not say, and naming the shapes where the geometry does not either."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from thangka_data.core.schema import Schema
from thangka_data.errors import Finding, error, warning
from thangka_data.linking.chains import NO_POINT, Candidates, labels_agree
from thangka_data.linking.draft import Point, distance_outside
from thangka_data.linking.solver import MIN_LEAD, Problem, choose

REMEDY = "give each limb and its points a group id of their own"
_MIXED_NUMBERS_COST = MIN_LEAD
_GAP_COST = 25.0


def match_points(candidates: Candidates, costs: np.ndarray, schema: Schema, deadline: float) -> list[Finding]:
    """Fill in `joints` on the regions, each from the chain that the cheapest choice gives it."""
    points = candidates.points
    problem = Problem(
        candidates.chains,
        candidates.region_of_chain,
        costs + _MIXED_NUMBERS_COST * candidates.mixed_numbers + _gap_costs(candidates, schema),
        multiplicities=np.array([len(same) for same in candidates.duplicates]),
        shared=schema.shared[[point.label.position for point in points]],
    )
    unused, ties = set(range(len(points))), []
    for regions, best, rival in choose(problem, deadline):
        for region, chain in zip(regions.tolist(), best.tolist()):
            joints = {slot: points[index] for slot, index in zip(candidates.part.slots, chain) if index != NO_POINT}
            candidates.regions[region].joints = joints
            unused.difference_update(chain)
        if rival is not None:
            ties.append(_tie(candidates, regions, best, rival))
    left_over = [_left_over(points[index], candidates) for index in sorted(unused)]
    return [*(left_over or ties), *_mixed_visibility(candidates)]  # a stray point also makes ties, which go with it


def _gap_costs(candidates: Candidates, schema: Schema) -> np.ndarray:
    """(C,) for gaps at the joints where every choice that uses each point has equally many.

    That favours no such choice, but makes a region's cheapest chain a full one, which most often spares the solver.
    """
    point_counts = Counter(point.label.position for same in candidates.duplicates for point in same)
    gaps_are_fixed = [
        not schema.joints[slot].shared or point_counts[slot] >= len(candidates.regions)
        for slot in candidates.part.slots
    ]
    return _GAP_COST * (candidates.chains[:, gaps_are_fixed] == NO_POINT).sum(axis=1)


def _tie(candidates: Candidates, regions: np.ndarray, best: np.ndarray, rival: np.ndarray) -> Finding:
    differs = best != rival
    disputed_points = {*best[differs], *rival[differs]} - {NO_POINT}
    shapes = [candidates.regions[index].shape for index in regions[differs.any(axis=1)]]
    shapes += [candidates.points[index].shape for index in disputed_points]
    message = f"these points fit these {candidates.part.name} regions in more than one way; {REMEDY}"
    return error("ambiguous-point", message, *sorted(shapes))


def _left_over(point: Point, candidates: Candidates) -> Finding:
    part, name, slot = candidates.part.name, point.label.name, point.label.position
    for region in candidates.regions:
        is_inside = distance_outside(region.box, point.x, point.y) == 0
        if is_inside and slot in region.joints and labels_agree(region, point, shared=False):
            message = f"one {part} has two {name} points; delete one, or draw the missing region"
            return error("repeated-joint", message, *sorted((region.joints[slot].shape, point.shape)))
    return error("orphan-point", f"this {name} lies in no {part} region that can take it; {REMEDY}", point.shape)


def _mixed_visibility(candidates: Candidates) -> Iterator[Finding]:
    for same in candidates.duplicates:
        if len({point.visibility for point in same}) > 1:
            message = "these points lie on one spot but only some are occluded; all count as visible"
            yield warning("mixed-visibility", message, *(point.shape for point in same))
