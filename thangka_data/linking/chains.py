"""Which points belong to which region, where groups do not say.

Each region lists the chains it could hold: one point, or none, for each joint. A chain costs minus the logarithm of
how likely it is. The cheapest choice of one chain a region wins, unless another choice is nearly as cheap.
"""

from dataclasses import dataclass

import numpy as np

from thangka_data.core.annotation import contains
from thangka_data.core.schema import Part, Schema
from thangka_data.errors import Finding, error, warning
from thangka_data.linking.draft import Point, Region, longer_side

_REACH = 0.1  # how far outside its region a point may lie, in the region's longer sides
_MISSING_JOINT, _SHARING, _UNUSED_COPY, _LEFT_OVER = 7.0, 1.0, 3.0, 60.0
_LEAST_LEAD = 3.0  # the runner-up must be e^3, or 20 times, less likely
_WORST_KEPT = 25.0  # above a region's cheapest chain
_MOST_TRIED, _MOST_KEPT, _SOLVER_SECONDS = 2_000_000, 20_000, 20
_REMEDY = "give each limb and its points a group id of their own"


@dataclass
class _Chains:
    spots: np.ndarray  # (C, J) for each joint an index into the spots, or -1
    costs: np.ndarray  # (C,), cheapest first


def _costs(region: Region, part: Part, xy: np.ndarray) -> np.ndarray:
    """`xy` is (C, J, 2), NaN where a chain has no point."""
    box, side = np.array(region.box), longer_side(region.box)
    missing = np.isnan(xy[..., 0])
    margins = np.concatenate([np.fmin.reduce(xy, 1) - box[:2], box[2:] - np.fmax.reduce(xy, 1)], 1) / side  # (C, 4)
    margins = np.nan_to_num(margins, nan=0.5)
    overhang = np.maximum(-margins, 0).sum(1) / 0.015
    if part.role == "limb":
        # A limb fills its box: either with the same margin all round, or loosely, each side drawn by itself.
        middle = np.sort(margins, 1)[:, 1:3].mean(1)
        unevenness = np.abs(margins - middle[:, None]).sum(1)
        even, loose = unevenness / 0.015 - 6, unevenness / 0.045
        lengths = np.linalg.norm(np.diff(xy, axis=1), axis=2) / side + 0.02  # (C, J - 1)
        ratios = np.log(lengths[:, 1:] / lengths[:, :-1] / (part.bone_ratio or 1))
        fit = (
            -np.logaddexp(-loose, -even)
            + np.abs(middle - 0.12) / 0.1
            + np.nansum(1.5 * np.log1p((ratios / 0.5) ** 2), 1)
        )
        fit += 13 * np.nansum(lengths[:, :1] ** 2, 1)  # first bones seldom cross the body
        fit += 30 * np.maximum(0.04 - margins, 0).sum(1)  # flesh surrounds a joint
    else:
        offsets = (xy - (box[:2] + box[2:]) / 2) / (box[2:] - box[:2])
        fit = np.nansum(offsets**2, (1, 2)) / (2 * 0.2**2)
    if part.clockwise and set(part.clockwise) <= set(part.slots):
        a, b, c = (xy[:, part.slots.index(slot)] @ (1, 1j) for slot in part.clockwise)
        fit += 4 * (((b - a).conj() * (c - a)).imag < 0)
    return fit + overhang + _MISSING_JOINT * missing.sum(1)


def _fits(region: Region, point: Point, shared: bool) -> bool:
    return (
        point.group in (None, region.group)
        and len({region.label.side, point.label.side} - {None}) < 2
        and (shared or len({region.label.number, point.label.number} - {None}) < 2)
    )


def _options(region: Region, spots: list[Point], xy: np.ndarray, part: Part, schema: Schema) -> list[list[int]]:
    """For each joint of the part, the spots that this region could take."""
    reach = np.array(region.box) + _REACH * longer_side(region.box) * np.array([-1, -1, 1, 1])
    near = np.flatnonzero(contains(reach, xy)).tolist()
    options = []
    for slot in part.slots:
        if slot in region.joints:
            options.append([spots.index(region.joints[slot])])
            continue
        found = [i for i in near if spots[i].label.position == slot and _fits(region, spots[i], schema.shared[slot])]
        named = [i for i in found if region.label.number is not None and spots[i].label.number == region.label.number]
        options.append([*(named or found), -1])
    return options


def _chains(region: Region, options: list[list[int]], table: np.ndarray, part: Part, shared: np.ndarray) -> _Chains:
    chains = np.stack(np.meshgrid(*options, indexing="ij"), -1).reshape(-1, len(options))
    rows = table[chains]  # (C, J, 4): x, y, side, number
    marks = rows[..., 2:].copy()
    marks[:, shared, 1] = np.nan  # a shared point can carry the number of only one of its limbs
    agreed = ~(np.fmin.reduce(marks, 1) < np.fmax.reduce(marks, 1)).any(1)
    numbers = rows[..., 3]
    costs = _costs(region, part, rows[..., :2]) + 3.0 * (np.fmin.reduce(numbers, 1) < np.fmax.reduce(numbers, 1))
    if agreed.any():
        chains, costs = chains[agreed], costs[agreed]
    order = np.argsort(costs, kind="stable")
    order = order[costs[order] < costs.min() + _WORST_KEPT + _MISSING_JOINT * len(options)]
    return _Chains(chains[order], costs[order])


def _solve(chains: list[_Chains], copies: np.ndarray, shared: np.ndarray) -> list[np.ndarray] | None:
    """The best choice, (R, J) spots, then any near rival. None if the solver runs out of time."""
    best = np.array([own.spots[0] for own in chains])
    clear = all(len(own.costs) == 1 or own.costs[1] - own.costs[0] >= _LEAST_LEAD for own in chains)
    if clear and np.array_equal(np.bincount(best[best >= 0], minlength=len(copies)), copies):
        return [best]
    from scipy import optimize, sparse  # slow to import, and seldom needed

    spots = np.concatenate([own.spots for own in chains])
    owners = np.repeat(np.arange(len(chains)), [len(own.costs) for own in chains])
    count, one, used = len(spots), sparse.eye_array(len(copies)), np.nonzero(spots >= 0)
    # Unknowns: each chain; then for each spot its unused copies, whether it is left over, and its extra users.
    uses = sparse.coo_array((np.ones(len(used[0])), (spots[used], used[0])), shape=(len(copies), count))
    picks = sparse.coo_array((np.ones(count), (owners, np.arange(count))))
    totals = np.concatenate([copies, np.ones(len(chains))])
    rules = [
        optimize.LinearConstraint(sparse.bmat([[uses, one, one, -one], [picks, None, None, None]]), totals, totals)
    ]
    costs = np.concatenate(
        [*(own.costs for own in chains), np.repeat([_UNUSED_COPY, _LEFT_OVER, _SHARING], len(copies))]
    )
    bounds = optimize.Bounds(
        0, np.concatenate([np.ones(count), copies - 1, np.ones(len(copies)), shared * len(chains)])
    )
    choices, lowest = [], np.inf
    for _ in range(2):
        limits = {"time_limit": _SOLVER_SECONDS, "mip_rel_gap": 0, "presolve": False}
        result = optimize.milp(costs, integrality=np.ones(len(costs)), bounds=bounds, constraints=rules, options=limits)
        if result.status == 1:
            return None
        if result.x is None or result.fun > lowest + _LEAST_LEAD:
            break
        chosen = (result.x > 0.5) & (np.arange(len(costs)) < count)
        choices.append(spots[chosen[:count]])
        lowest = result.fun
        rules.append(optimize.LinearConstraint(chosen[None].astype(float), ub=len(chains) - 1))
    return choices or None


def assign(regions: list[Region], points: list[Point], part: Part, schema: Schema) -> list[Finding]:
    """Fill the empty joints of `regions`, all of one part, from `points`."""
    alike: dict[object, list[Point]] = {}  # coincident points are one spot with several copies
    for point in [*(point for region in regions for point in region.joints.values()), *points]:
        key = (round(point.x, 1), round(point.y, 1), point.label._replace(hidden=False), point.group)
        alike.setdefault(key, []).append(point)
    spots = [max(same, key=lambda point: point.visibility) for same in alike.values()]
    spot_of = {point: spot for spot, same in zip(spots, alike.values()) for point in same}
    for region in regions:
        region.joints = {slot: spot_of[point] for slot, point in region.joints.items()}
    sides = {"left": 0, "right": 1, None: None}
    table = np.array([*((p.x, p.y, sides[p.label.side], p.label.number) for p in spots), [None] * 4], float)
    too_many = [error("limit", f"too many {part.name} regions overlap to tell their points apart; {_REMEDY}")]
    chains, tried = [], 0.0
    for region in regions:
        options = _options(region, spots, table[:-1], part, schema)
        tried += np.prod([len(option) for option in options], dtype=float)
        if tried > _MOST_TRIED:
            return too_many
        own = _chains(region, options, table, part, schema.shared[list(part.slots)])
        kept = max(20, _MOST_KEPT // len(regions))
        chains.append(_Chains(own.spots[:kept], own.costs[:kept]))
    copies = np.array([len(same) for same in alike.values()])
    choices = _solve(chains, copies, schema.shared[[spot.label.position for spot in spots]])
    if choices is None:
        return too_many
    for region, chain in zip(regions, choices[0].tolist()):
        region.joints = {slot: spots[index] for slot, index in zip(part.slots, chain) if index >= 0}
    findings = [_left_over(spots[i], regions, part) for i in sorted(set(range(len(spots))) - set(choices[0].flat))]
    if len(choices) > 1 and not findings:
        differs = choices[0] != choices[1]
        shapes = {regions[row].shape for row in np.flatnonzero(differs.any(1))}
        shapes |= {spots[index].shape for choice in choices for index in choice[differs] if index >= 0}
        message = f"these points fit these {part.name} regions in more than one way; {_REMEDY}"
        findings.append(error("ambiguous-point", message, *sorted(shapes)))
    for same in alike.values():
        if len({point.visibility for point in same}) > 1:
            message = "these points lie on one spot but only some are occluded; all count as visible"
            findings.append(warning("mixed-visibility", message, *(point.shape for point in same)))
    return findings


def _left_over(point: Point, regions: list[Region], part: Part) -> Finding:
    name, slot = point.label.name, point.label.position
    for region in regions:
        if (
            slot in region.joints
            and _fits(region, point, False)
            and contains(np.array(region.box), np.array(point[:2]))
        ):
            message = f"one {part.name} has two {name} points; delete one, or draw the missing region"
            return error("repeated-joint", message, *sorted((region.joints[slot].shape, point.shape)))
    return error("orphan-point", f"this {name} lies in no {part.name} region that can take it; {_REMEDY}", point.shape)
