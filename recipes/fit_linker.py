"""Fits the weights by which points find their limb in a file without groups.

    python recipes/fit_linker.py LABELME > weights.py && mv weights.py thangka_data/linking/

LABELME must have a group for each limb. Synthetic paintings are added to it, and every painting's boxes are redrawn
in several ways. The weights are those under which the true links best beat each swap of points between two regions.
Check the result with benchmarks/linking.py, on paintings that are not in LABELME.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from pathlib import Path

import numpy as np
from scipy import optimize

from thangka_data.core.schema import default_schema
from thangka_data.formats import labelme
from thangka_data.linking.chains import NO_POINT, Candidates, list_candidates
from thangka_data.linking.costs import chain_features, measure_unevenness
from thangka_data.linking.draft import Region
from thangka_data.linking.figures import FigureBoxes
from thangka_data.linking.points import MAX_CHAINS
from thangka_data.synth.painting import synthesise

SCHEMA = default_schema()
SYNTHETIC_SEED, SYNTHETIC_COUNT, SYNTHETIC_SIDE = 1, 400, 256
MAX_REGIONS = 40  # the swaps within a few dense fans would outnumber all others
ROOTLESS_SHARE = 0.025  # of limbs lose their first joint: labels have too few such to tell them from limbs that share
RIDGE, TAIL_LOSS = 0.02, 0.1
FIXED_WEIGHTS = {
    "uneven_in_computed_box": 10.0,  # it never favours a rival, so the data would raise it without end
    "outside_other_part": 160.0,  # the default schema has no such part; 5% outside the box decides
}
HEADER = '"""What a unit of each feature in `costs` adds to the cost of a chain. Written by recipes/fit_linker.py."""'

Drawing = Callable[[Region, np.random.Generator], np.ndarray]  # gives a region's box as somebody might draw it
Chain = tuple[int, ...]


def as_labelled(region: Region, rng: np.random.Generator) -> np.ndarray:
    return np.array(region.box)


def in_whole_pixels(region: Region, rng: np.random.Generator) -> np.ndarray:
    return np.round(region.box)


def looser(share: float, region: Region, rng: np.random.Generator) -> np.ndarray:
    width, height = np.subtract(region.box[2:], region.box[:2])
    return region.box + share * rng.random(4) * (-width, -height, width, height)


def shaky(region: Region, rng: np.random.Generator) -> np.ndarray:
    sizes = np.subtract(region.box[2:], region.box[:2])
    return region.box + rng.normal(0, 0.03, 4) * min(sizes.max(), 2 * sizes.min())


def snug(region: Region, rng: np.random.Generator) -> np.ndarray:
    """Closer round a limb's joints."""
    if xy := _limb_joints(region):
        extent = np.append(np.min(xy, axis=0), np.max(xy, axis=0))
        region = replace(region, box=tuple(region.box + rng.uniform(0, 0.8) * (extent - region.box)))
    return shaky(region, rng)


def with_hand(region: Region, rng: np.random.Generator) -> np.ndarray:
    """Round the hand or the foot as well."""
    if xy := _limb_joints(region):
        tip = xy[-1] + rng.uniform(0, 0.5) * (xy[-1] - xy[-2])
        region = replace(region, box=(*np.minimum(region.box[:2], tip), *np.maximum(region.box[2:], tip)))
    return shaky(region, rng)


def _limb_joints(region: Region) -> list[np.ndarray]:
    """Empty unless it is a limb with a bone."""
    if SCHEMA.parts[region.label.position].role != "limb" or len(region.joints) < 2:
        return []
    return [np.array(region.joints[slot][:2]) for slot in sorted(region.joints)]


LOOSER = [partial(looser, share) for share in (0.02, 0.1, 0.1, 0.2, 0.3, 0.3, 0.3)]
DRAWINGS: list[Drawing] = [as_labelled, in_whole_pixels, *LOOSER, shaky, snug, with_hand]


def without_root(region: Region) -> Region:
    """As if its shoulder or hip could not be placed."""
    xy = _limb_joints(region)
    if len(xy) < 3:
        return region
    margin = np.median(np.append(np.min(xy, axis=0) - region.box[:2], region.box[2:] - np.max(xy, axis=0)))
    box = (*np.min(xy[1:], axis=0) - margin, *np.max(xy[1:], axis=0) + margin)
    return replace(region, box=box, joints=dict(sorted(region.joints.items())[1:]))


def read_paintings(folder: Path) -> list[list[Region]]:
    documents = [json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))]
    for number in range(SYNTHETIC_COUNT):
        _, annotation = synthesise(SYNTHETIC_SEED, number, SYNTHETIC_SIDE)
        documents.append(json.loads(labelme.dump(annotation, SCHEMA, "")))
    paintings = [labelme.parse(document, SCHEMA).limbs for document in documents]
    return [regions for regions in paintings if len(regions) <= MAX_REGIONS]


def rival_features(
    truth: list[Region], draw: Drawing, described: bool, rng: np.random.Generator
) -> Iterator[dict[str, np.ndarray]]:
    """Part by part, how far each feature of each rival lies above that of the true links."""
    stripped = [
        Region(tuple(draw(region, rng)), region.label, region.shape, figure=region.figure if described else None)
        for region in truth
    ]
    joints_of_shape = {region.shape: region.joints for region in truth}
    all_candidates = []
    for part in range(len(SCHEMA.parts)):
        regions = [region for region in stripped if region.label.position == part]
        points = [point._replace(group=None) for region in regions for point in joints_of_shape[region.shape].values()]
        if len(regions) > 1 and points:
            all_candidates.append(list_candidates(regions, points, SCHEMA, MAX_CHAINS))
    figures = FigureBoxes(stripped, SCHEMA)
    unevenness = measure_unevenness(all_candidates)

    for candidates in all_candidates:
        index_of_shape = {point.shape: index for index, same in enumerate(candidates.duplicates) for point in same}
        true_chains = []
        for region in candidates.regions:
            indices = {slot: index_of_shape[point.shape] for slot, point in joints_of_shape[region.shape].items()}
            true_chains.append(tuple(indices.get(slot, NO_POINT) for slot in candidates.part.slots))
        rows = _rival_rows(candidates, true_chains)
        batches = list(chain_features(candidates, figures, unevenness))
        differences = {}
        for name in batches[0]:
            values = np.nan_to_num(np.concatenate([batch[name] for batch in batches], dtype=float))
            differences[name] = values[rows[:, 2:]].sum(axis=1) - values[rows[:, :2]].sum(axis=1)
        yield differences


def _rival_rows(candidates: Candidates, true_chains: list[Chain]) -> np.ndarray:
    """(N, 4) rows of `candidates.chains`: the true chains of two regions, then what a rival gives those regions."""
    keys = zip(candidates.region_of_chain.tolist(), map(tuple, candidates.chains.tolist()))
    row_of = {key: row for row, key in enumerate(keys)}
    rows = set()
    for (first, first_chain), (second, second_chain) in combinations(enumerate(true_chains), 2):
        true_pair = (first_chain, second_chain)
        for rival_pair in _rival_pairs(first_chain, second_chain, SCHEMA.shared[list(candidates.part.slots)]):
            found = tuple(map(row_of.get, zip((first, second) * 2, true_pair + rival_pair)))
            if None not in found and rival_pair != true_pair:
                rows.add(found)
    return np.array(sorted(rows), int).reshape(-1, 4)


def _rival_pairs(first: Chain, second: Chain, shared: np.ndarray) -> Iterator[tuple[Chain, Chain]]:
    """Each swap of points. At a shared joint, one limb may also give up the common point, or take the other's."""
    options = []
    for one, other, is_shared in zip(first, second, shared):
        ways = {(one, other), (other, one)}
        if is_shared and one == other:
            ways |= {(one, NO_POINT), (NO_POINT, one)}
        elif is_shared and NO_POINT in (one, other):
            ways.add((max(one, other),) * 2)
        options.append(ways)
    for joints in product(*options):
        yield tuple(pair[0] for pair in joints), tuple(pair[1] for pair in joints)


def fit(differences: np.ndarray, fixed_leads: np.ndarray) -> np.ndarray:
    """(F,) weights, none negative, for (N, F) differences. A rival trails by its fixed lead plus its weighted sum.

    The loss exp(-lead / 2) makes a lead the logarithm of the odds. Its square is added to punish confident mistakes,
    since only those become wrong links.
    """
    scales = np.array([np.sqrt(np.mean(column[column != 0] ** 2)) if column.any() else 1 for column in differences.T])
    scaled = differences / scales

    def log_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        leads = np.maximum(fixed_leads + scaled @ weights, -100)  # a trial step must not overflow
        losses = np.exp(-leads / 2)
        tail_losses = TAIL_LOSS * losses**2
        total = losses.sum() + tail_losses.sum() + RIDGE * weights @ weights
        gradient = 2 * RIDGE * weights - (losses / 2 + tail_losses) @ scaled
        return np.log(total), gradient / total

    bounds = [(0, None)] * len(scales)
    options = {"ftol": 1e-15, "gtol": 1e-10}
    result = optimize.minimize(log_loss_and_gradient, np.zeros(len(scales)), jac=True, bounds=bounds, options=options)
    return result.x / scales


def fit_weights(paintings: list[list[Region]]) -> dict[str, float]:
    rng = np.random.default_rng(0)
    blocks = []
    for regions, draw in product(paintings, DRAWINGS):
        truth = [without_root(region) if rng.random() < ROOTLESS_SHARE else region for region in regions]
        blocks += rival_features(truth, draw, described=rng.random() < 0.75, rng=rng)

    def column(name: str) -> np.ndarray:
        """A part without this feature has 0."""
        return np.concatenate([block.get(name, np.zeros_like(block["missing_joints"])) for block in blocks])

    names = sorted({name for block in blocks for name in block} - FIXED_WEIGHTS.keys())
    fixed_leads = np.sum([weight * column(name) for name, weight in FIXED_WEIGHTS.items()], axis=0)
    weights = fit(np.column_stack([column(name) for name in names]), fixed_leads)
    return dict(zip(names, weights.tolist())) | FIXED_WEIGHTS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labelme", type=Path)
    weights = fit_weights(read_paintings(parser.parse_args().labelme))
    print(f"{HEADER}\n\nWEIGHTS = {{")
    for name, weight in sorted(weights.items()):
        print(f'    "{name}": {weight:.1f},')
    print("}")
