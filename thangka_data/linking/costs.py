"""How unlikely a chain is in its region: a weighted sum of features, in natural logarithms of odds."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from thangka_data.core.annotation import box_centres
from thangka_data.core.schema import Part
from thangka_data.linking.chains import Candidates
from thangka_data.linking.figures import FigureBoxes
from thangka_data.linking.weights import WEIGHTS

Features = dict[str, np.ndarray]  # (C,) under the name of its weight; NaN where it cannot be measured

_BATCH = 20_000  # chains at a time, to bound memory
_ROUNDING = 0.21  # px: coordinates saved to one decimal leave equal margins this far apart
_THIN_MARGIN = 0.05  # in the box's longer sides
_UNKNOWN_UNEVENNESS = 0.15  # as if drawn by hand
_NECK_BELOW_TOP, _NECK_BELOW_CHIN = 0.08, 0.12  # as is usual, in heights of the body and of the face


class _Batch(NamedTuple):
    xy: np.ndarray  # (C, J, 2); NaN where a chain has no point
    boxes: np.ndarray  # (C, 4)
    sizes_wh: np.ndarray  # (C, 2)
    margins: np.ndarray  # (C, 4) px from the points' extent to the left, top, right and bottom of the box
    region_of_chain: np.ndarray


def chain_costs(candidates: Candidates, figures: FigureBoxes, file_unevenness: float) -> np.ndarray:
    """(C,)"""
    costs = []
    for features in chain_features(candidates, figures, file_unevenness):
        terms = np.array([WEIGHTS[name] * values for name, values in features.items()])
        costs.append(np.nansum(terms, axis=0))
    return np.concatenate(costs)


def chain_features(candidates: Candidates, figures: FigureBoxes, file_unevenness: float) -> Iterator[Features]:
    """A batch of chains at a time."""
    part = candidates.part
    bodies = figures.bodies_of(candidates.regions)
    for batch in _batches(candidates):
        if part.role == "limb":
            features = _margin_features(batch, file_unevenness) | _bone_features(batch, part, bodies)
        elif part.role == "body" and len(part.slots) == 1:
            features = _neck_features(batch, figures.faces_of(candidates.regions))
        elif part.role == "face":
            features = _face_features(batch)
        else:  # nothing says where in its box such a part has its points
            features = {"outside_other_part": _overhangs(batch)}
        if part.clockwise and set(part.clockwise) <= set(part.slots):
            features["anticlockwise"] = _is_anticlockwise(batch, part)
        features["missing_joints"] = np.isnan(batch.xy[..., 0]).sum(axis=1)
        yield features


def measure_unevenness(all_candidates: Iterable[Candidates]) -> float:
    """How far a limb's four margins typically differ in this file, in box sizes.

    It is 0 where a program computed the boxes from the joints, and less than a pixel then tells two points apart.
    """
    least_by_region: list[float] = []
    for candidates in all_candidates:
        if candidates.part.role != "limb":
            continue
        least = np.full(len(candidates.regions), np.inf)
        for batch in _batches(candidates):
            unevenness = _margin_spreads(batch) / batch.sizes_wh.mean(axis=1)
            has_bone = np.isfinite(batch.xy[..., 0]).sum(axis=1) > 1
            np.minimum.at(least, batch.region_of_chain[has_bone], unevenness[has_bone])
        least_by_region += least[np.isfinite(least)].tolist()
    if not least_by_region:
        return _UNKNOWN_UNEVENNESS
    return sorted(least_by_region)[len(least_by_region) // 2]


def _batches(candidates: Candidates) -> Iterator[_Batch]:
    region_boxes = np.array([region.box for region in candidates.regions], float)
    for start in range(0, len(candidates.chains), _BATCH):
        xy = candidates.points_xy[candidates.chains[start : start + _BATCH]]
        region_of_chain = candidates.region_of_chain[start : start + _BATCH]
        boxes = region_boxes[region_of_chain]
        margins = np.hstack([np.fmin.reduce(xy, axis=1) - boxes[:, :2], boxes[:, 2:] - np.fmax.reduce(xy, axis=1)])
        yield _Batch(xy, boxes, boxes[:, 2:] - boxes[:, :2], margins, region_of_chain)


def _cauchy(values: np.ndarray, scale: float | np.ndarray) -> np.ndarray:
    """A cost with heavy tails, so that one odd measurement cannot outvote the rest."""
    return np.log1p((values / scale) ** 2)


def _margin_spreads(batch: _Batch) -> np.ndarray:
    """(C,) px from the thinnest margin to the widest, less what rounding explains. NaN for an empty chain."""
    return np.maximum(np.ptp(batch.margins, axis=1) - _ROUNDING, 0)


def _margin_features(batch: _Batch, file_unevenness: float) -> Features:
    """A limb fills its box, with about the same margin of flesh all round."""
    longer_sides = batch.sizes_wh.max(axis=1, keepdims=True)
    margins = np.nan_to_num(batch.margins / longer_sides, nan=0.5)  # an empty chain counts as one central point
    median_margins = np.sort(batch.margins, axis=1)[:, 1:3].mean(axis=1, keepdims=True)
    deviations = np.abs(batch.margins - median_margins)  # a side that the image's edge has cut moves no other
    usual_deviations = file_unevenness * np.tile(batch.sizes_wh, 2) + 1
    return {
        "uneven_margins": (deviations / longer_sides).sum(axis=1),
        "uneven_for_this_file": _cauchy(deviations, usual_deviations).sum(axis=1),
        "uneven_in_computed_box": (_margin_spreads(batch) != 0) & (file_unevenness == 0),
        "wide_margins": (margins**2).sum(axis=1),
        "thin_margins": np.log1p(np.maximum(1 - margins / _THIN_MARGIN, 0)).sum(axis=1),
    }


def _bone_features(batch: _Batch, part: Part, bodies: np.ndarray) -> Features:
    """A limb starts on its figure's body, and a bone that reaches over to another limb's joint is too long."""
    lengths = np.linalg.norm(np.diff(batch.xy, axis=1), axis=2) / batch.sizes_wh.max(axis=1, keepdims=True)
    padded_lengths = lengths + 0.02  # a bone may point straight at the viewer
    log_ratios = np.log(padded_lengths[:, 1:] / padded_lengths[:, :-1] / (part.bone_ratio or 1))
    bodies = bodies[batch.region_of_chain]
    body_diagonals = np.linalg.norm(bodies[:, 2:] - bodies[:, :2], axis=1)
    roots = batch.xy[:, 0]
    to_body = np.linalg.norm(roots - roots.clip(bodies[:, :2], bodies[:, 2:]), axis=1)
    return {
        "long_first_bone": np.nansum(_cauchy(lengths[:, :1], scale=0.33), axis=1),
        "long_further_bones": np.nansum(_cauchy(lengths[:, 1:], scale=0.5), axis=1),
        "odd_bone_ratio": np.nansum(_cauchy(log_ratios, scale=0.7), axis=1),
        "root_off_body": np.log1p(to_body / body_diagonals / 0.05),
    }


def _neck_features(batch: _Batch, faces: np.ndarray) -> Features:
    """A body's one joint lies at its top, under its figure's face."""
    x, y = batch.xy[:, 0].T
    left, top, right, _ = batch.boxes.T
    width, height = batch.sizes_wh.T
    face_left, face_top, face_right, chin = faces[batch.region_of_chain].T
    face_height = chin - face_top
    beside_chin = (x - (face_left + face_right) / 2) / face_height
    below_chin = (y - chin) / face_height
    return {
        "neck_off_centre": ((x - (left + right) / 2) / width) ** 2,
        "neck_off_top": np.abs((y - top) / height - _NECK_BELOW_TOP),
        "neck_above_body": ((top - y) / height).clip(min=0),
        "neck_off_chin": np.hypot(beside_chin, below_chin - _NECK_BELOW_CHIN),
        "neck_off_chin_level": np.abs(below_chin - _NECK_BELOW_CHIN),
    }


def _face_features(batch: _Batch) -> Features:
    """The points of a face lie together round the middle of its box."""
    centres = box_centres(batch.boxes)
    offsets = (batch.xy - centres[:, None]) / batch.sizes_wh[:, None]
    point_counts = np.isfinite(offsets[..., :1]).sum(axis=1, keepdims=True)
    mean_offsets = np.nansum(offsets, axis=1, keepdims=True) / np.maximum(point_counts, 1)
    return {
        "face_off_centre": np.nansum(offsets**2, axis=(1, 2)),
        "face_scattered": np.nansum((offsets - mean_offsets) ** 2, axis=(1, 2)),
        "outside_face": _overhangs(batch),
    }


def _overhangs(batch: _Batch) -> np.ndarray:
    """(C,) how far the points stick out of the box, over all sides, in its longer sides."""
    return (-batch.margins).clip(min=0).sum(axis=1) / batch.sizes_wh.max(axis=1)


def _is_anticlockwise(batch: _Batch, part: Part) -> np.ndarray:
    first, second, third = (batch.xy[:, part.slots.index(slot)] for slot in part.clockwise)
    to_second, to_third = second - first, third - first
    return to_second[:, 0] * to_third[:, 1] < to_second[:, 1] * to_third[:, 0]
