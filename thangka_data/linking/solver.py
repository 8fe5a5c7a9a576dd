"""Choosing one chain for each region so that every point is used, and finding any rival that is nearly as cheap."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from thangka_data.linking.chains import NO_POINT, TooManyChainsError

MIN_LEAD = 8.0  # by which the cheapest choice must beat every other: odds of about 3,000 to 1
_UNUSED_DUPLICATE_COST = 12.0
_LEFT_OVER_COST = 60.0
_FIRST_WINDOW = 3 * MIN_LEAD  # chains this far above their region's cheapest are tried first
_MAX_SOLVED_CHAINS = 20_000
_SOLVED, _INFEASIBLE = 0, 2  # statuses of scipy's milp


@dataclass
class Problem:
    chains: np.ndarray  # (C, J) indices of points. Each region's are together, and its emptiest is last
    region_of_chain: np.ndarray  # (C,)
    costs: np.ndarray  # (C,)
    multiplicities: np.ndarray  # (P,) how many coincident points each one stands for
    shared: np.ndarray  # (P,) whether more chains than that may use it

    def only(self, rows: np.ndarray) -> "Problem":
        """The same points, and only these chains."""
        return Problem(
            self.chains[rows], self.region_of_chain[rows], self.costs[rows], self.multiplicities, self.shared
        )


class Choice(NamedTuple):
    """For regions that compete among themselves only."""

    regions: np.ndarray  # (R,)
    best: np.ndarray  # (R, J) their chains
    rival: np.ndarray | None = None  # likewise, if another choice costs less than MIN_LEAD more


def choose(problem: Problem, deadline: float) -> Iterator[Choice]:
    """`deadline` is a time of `time.monotonic`."""
    if choice := _clear_choice(problem):
        yield choice
        return
    for component in _components(problem):
        yield _clear_choice(component) or _search(component, deadline)


def _excess_costs(problem: Problem) -> np.ndarray:
    """(C,) above the cheapest chain of the same region."""
    _, starts, counts = np.unique(problem.region_of_chain, return_index=True, return_counts=True)
    return problem.costs - np.repeat(np.minimum.reduceat(problem.costs, starts), counts)


def _points_of(chains: np.ndarray) -> np.ndarray:
    return np.unique(chains[chains != NO_POINT])


def _clear_choice(problem: Problem) -> Choice | None:
    """The usual case, which needs no solver: one chain leads in each region, and together they use each point."""
    leading = _excess_costs(problem) < MIN_LEAD
    regions, chains = problem.region_of_chain[leading], problem.chains[leading]
    if (regions[1:] == regions[:-1]).any():
        return None
    points = _points_of(problem.chains)
    uses = np.bincount(chains[chains != NO_POINT], minlength=len(problem.multiplicities))
    extra_uses = (uses - problem.multiplicities)[points]
    if (extra_uses < 0).any() or extra_uses[~problem.shared[points]].any():
        return None
    return Choice(regions, chains)


def _components(problem: Problem) -> Iterator[Problem]:
    """The sets of regions that no point connects."""
    from scipy import sparse  # slow to import, and seldom needed

    rows, joints = np.nonzero(problem.chains != NO_POINT)
    region_count = problem.region_of_chain[-1] + 1
    node_count = region_count + len(problem.multiplicities)
    edges = problem.region_of_chain[rows], region_count + problem.chains[rows, joints]
    graph = sparse.coo_array((np.ones(len(rows), bool), edges), shape=(node_count, node_count))
    _, component_of_node = sparse.csgraph.connected_components(graph, directed=False)
    component_of_chain = component_of_node[problem.region_of_chain]
    order = np.argsort(component_of_chain, kind="stable")
    starts = np.flatnonzero(np.diff(component_of_chain[order])) + 1
    return map(problem.only, np.split(order, starts))


def _search(problem: Problem, deadline: float) -> Choice:
    """Solve with the cheap chains, then with as many more as it takes to rule out a rival.

    No choice costs less than the sum of each region's cheapest chain plus the excess of any chain that it takes.
    """
    excess = _excess_costs(problem)
    is_emptiest = np.append(np.diff(problem.region_of_chain) > 0, True)  # with these, some choice is always possible
    points = _points_of(problem.chains)
    window = _FIRST_WINDOW
    while True:
        tried = (excess < window) | is_emptiest
        if tried.sum() > _MAX_SOLVED_CHAINS:
            raise TooManyChainsError
        choice, total_excess = _solve(problem.only(tried), excess[tried], points, deadline)
        window = total_excess + MIN_LEAD
        is_tie = choice.rival is not None and len(_points_of(choice.best)) == len(points)
        if is_tie or tried[excess < window].all():
            return choice


def _solve(problem: Problem, costs: np.ndarray, points: np.ndarray, deadline: float) -> tuple[Choice, float]:
    """The choice and its cost, by an integer program.

    Its unknowns say whether each chain is taken; then, for each of `points`, how many of its duplicates go unused,
    whether it is left over altogether, and how many extra chains share it.
    """
    from scipy import optimize, sparse

    regions, region_rows = np.unique(problem.region_of_chain, return_inverse=True)
    chain_count, point_count = len(costs), len(points)
    multiplicities = problem.multiplicities[points]
    all_costs = np.append(costs, np.repeat([_UNUSED_DUPLICATE_COST, _LEFT_OVER_COST, 0], point_count))
    upper_bounds = np.concatenate(
        [np.ones(chain_count), multiplicities - 1, np.ones(point_count), problem.shared[points] * len(regions)]
    )

    # An equation for each point, which accounts for all that lie there, then one for each region: it takes one chain.
    using_chains, joints = np.nonzero(problem.chains != NO_POINT)
    point_rows = np.searchsorted(points, problem.chains[using_chains, joints])
    rows = np.concatenate([point_rows, point_count + region_rows, np.tile(np.arange(point_count), 3)])
    columns = np.append(using_chains, np.arange(len(all_costs)))
    coefficients = np.ones(len(rows))
    coefficients[len(rows) - point_count :] = -1
    totals = np.append(multiplicities, np.ones(len(regions)))
    equations = optimize.LinearConstraint(sparse.csc_array((coefficients, (rows, columns))), totals, totals)

    best = _minimise(all_costs, upper_bounds, [equations], np.inf, deadline)
    assert best is not None  # the emptiest chains are among those tried
    best_cost, taken = all_costs @ best, best[:chain_count] == 1
    not_all_taken = optimize.LinearConstraint(np.append(taken, np.zeros(3 * point_count)), ub=len(regions) - 1)
    second = _minimise(all_costs, upper_bounds, [equations, not_all_taken], best_cost + MIN_LEAD, deadline)
    rival = None if second is None else problem.chains[second[:chain_count] == 1]
    return Choice(regions, problem.chains[taken], rival), best_cost


def _minimise(
    costs: np.ndarray, upper_bounds: np.ndarray, constraints: list[Any], below: float, deadline: float
) -> np.ndarray | None:
    """The cheapest whole numbers that meet the constraints, if they cost less than `below`."""
    from scipy import optimize

    bounds = optimize.Bounds(0, upper_bounds)
    for integrality in (0, 1):  # allowing fractions is several times faster, and most often gives the answer
        options = {"time_limit": max(deadline - time.monotonic(), 0), "mip_rel_gap": 0, "presolve": False}
        result = optimize.milp(costs, integrality=integrality, bounds=bounds, constraints=constraints, options=options)
        if result.status not in (_SOLVED, _INFEASIBLE):
            raise TooManyChainsError
        if result.status == _INFEASIBLE or result.fun >= below:
            return None
        if np.abs(result.x - result.x.round()).max() < 1e-6:
            break
    return np.asarray(result.x.round())
