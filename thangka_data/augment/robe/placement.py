"""Robe occlusion (MythPose §4.1): which limbs are covered, how far, and which joints that hides."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import shapely

from thangka_data.augment.robe.curves import direction, hull, ovals, to_points
from thangka_data.core.annotation import ABSENT, VISIBLE, Annotation, box_areas
from thangka_data.core.schema import Schema
from thangka_data.errors import UsageError

# Lengths are in units: a unit is about one bone of the figure's limbs.
_THICKNESS = 0.2, 0.42  # above and below the first joint of a limb, and the most for the others
_FITTED_R = 0.28, 0.6  # the most that varied robes reach beside the first joint, and beside the others
_HAND_LENGTH, _HAND_RADIUS = 0.42, 0.23
# Varied robes follow real ones, which hide half of the elbows and ankles, most knees, and hardly a wrist.
_SLEEVE_REACH, _SKIRT_REACH = (0.45, 0.9), (0.6, 1.3)
_COVERED_ARMS, _COVERED_LEGS, _BARE_FEET = 0.7, 0.9, 0.4
_FACE_MARGIN = 2  # pixels, for the soft edge of the contour


@dataclass(frozen=True)
class RobeSettings:
    share: float = 1.0  # of the limbs
    r_range: tuple[float, float] = (0.05, 0.1)  # in image widths
    folder: Path | None = None  # of textures
    varied: bool = False  # cover some of the limbs, some of the way

    def __post_init__(self) -> None:
        if self.r_range[0] > self.r_range[1]:
            raise UsageError("--robe-r takes the lower value first")


@dataclass(frozen=True)
class Limb:
    is_leg: bool
    joints: np.ndarray  # (J,) points that the cloth covers, from the trunk outwards
    r: float
    area: np.ndarray  # points whose hull is the area between the joints, r wider on each side


@dataclass(frozen=True)
class Wearer:
    """What a garment is cut to. Points are complex numbers."""

    limbs: list[Limb]  # those to cover
    neck: complex
    hips: np.ndarray  # at least one point
    unit: float
    bare: shapely.Geometry  # everybody's faces, and this figure's hands

    @cached_property
    def down(self) -> complex:
        trunk = self.hips.mean() - self.neck
        return complex(direction(trunk)) if trunk else 1j


def choose_wearer(
    annotation: Annotation, schema: Schema, settings: RobeSettings, rng: np.random.Generator
) -> Wearer | None:
    """The central figure, unless none of its limbs is to be covered. The schema's last kind of limb is the leg."""
    placed, points = annotation.keypoints[..., 2] > ABSENT, to_points(annotation.keypoints)
    own = (annotation.figures == annotation.central_figure(schema)) & placed.any(1)
    roles = np.array([part.role for part in schema.parts], object)[annotation.classes]
    rows = np.flatnonzero(own & (roles == "limb"))
    if not len(rows):
        return None
    unit = max(1.0, 0.62 * float(np.sqrt(box_areas(annotation.boxes_xyxy[rows])).mean()))
    chains = [points[row, placed[row]] for row in rows]
    is_leg = annotation.classes[rows] == schema.with_role("limb")[-1]
    is_body = own & (roles == "body")
    neck, hips = _trunk(points[placed & is_body[:, None]], np.array([chain[0] for chain in chains]), is_leg, unit)

    reaches = _varied_reaches(chains, is_leg, hips.mean(), rng) if settings.varied else np.ones(len(rows))
    count = int(settings.share * len(rows) + rng.random())  # rounded at random, so that the share holds on average
    reaches[rng.permutation(len(rows))[count:]] = 0
    limbs = []
    for index in np.flatnonzero(reaches):
        r = annotation.size_wh[0] * rng.uniform(*settings.r_range)
        joints = _shortened(chains[index], reaches[index])
        across = np.full(len(joints), max(r, 1))
        if settings.varied:  # r goes by the image, and would bury a small figure
            across = np.minimum(across, unit * np.where(joints == joints[0], *_FITTED_R))
        thickness = np.where(joints == joints[0], _THICKNESS[0], rng.uniform(*_THICKNESS, len(joints)))
        limbs.append(Limb(bool(is_leg[index]), joints, r, ovals(joints, across, unit * thickness)))
    if not limbs:
        return None

    faces = annotation.boxes_xyxy[roles == "face"]
    bare = [_face(box, np.array([]) if settings.varied else points[placed]) for box in faces]
    ends = [schema.parts[part].slots[-1] for part in annotation.classes[rows]]
    for chain, leg, reach, has_end in zip(chains, is_leg, reaches, placed[rows, ends]):
        if not has_end or len(chain) < 2:
            continue
        if settings.varied and (not leg or rng.random() < _BARE_FEET):
            bare.append(_forearm_and_hand(chain, 0.95 if leg else max(reach, 0.7), unit))
        elif not leg:
            bare.append(_hand(chain, points[placed], unit))
    return Wearer(limbs, neck, hips, unit, shapely.union_all(bare))


def _trunk(necks: np.ndarray, roots: np.ndarray, is_leg: np.ndarray, unit: float) -> tuple[complex, np.ndarray]:
    """The neck and the hips. What is not labelled is guessed, for an upright figure."""
    hips, length = roots[is_leg], 1.6j * unit
    if len(necks):
        neck = necks[0]
    elif is_leg.all():
        neck = hips.mean() - length
    else:
        neck = roots[~is_leg].mean() - 0.2j * unit
    return complex(neck), hips if len(hips) else np.array([neck + length])


def _varied_reaches(chains: list[np.ndarray], is_leg: np.ndarray, lap: complex, rng: np.random.Generator) -> np.ndarray:
    """For each limb, the share of its length to cover. Only the two arms nearest to the lap can have sleeves."""
    reaches = np.zeros(len(chains))
    if rng.random() < _COVERED_LEGS:
        reaches[is_leg] = min(1, rng.uniform(*_SKIRT_REACH))
    for arm in sorted(np.flatnonzero(~is_leg), key=lambda arm: abs(chains[arm][1:] - lap).sum())[:2]:
        if rng.random() < _COVERED_ARMS:
            reaches[arm] = rng.uniform(*_SLEEVE_REACH)
    return reaches


def _shortened(chain: np.ndarray, reach: float) -> np.ndarray:
    """The first `reach` of it, with every bone counted alike."""
    if reach == 1:
        return chain
    steps = np.arange(len(chain))
    end = reach * steps[-1]
    return np.interp(np.append(steps[steps < end], end), steps, chain)


def _face(box_xyxy: np.ndarray, joints: np.ndarray) -> shapely.Polygon:
    """The box with bulging sides. They stop short of the `joints`."""
    x1, y1, x2, y2 = box_xyxy + _FACE_MARGIN * np.array([-1, -1, 1, 1])
    centre, width, height = complex(x1 + x2, y1 + y2) / 2, x2 - x1, y2 - y1
    outside = 2 * np.maximum(np.abs((joints - centre).real) / width, np.abs((joints - centre).imag) / height)
    bulge = max(1.0, 0.95 * outside[outside > 1].min(initial=1.4))
    corners = np.array([x1, x2]) + 1j * np.array([[y1], [y2]])
    return hull(corners.ravel(), ovals(np.array([centre]), bulge * width / 2, bulge * height / 2))


def _forearm_and_hand(chain: np.ndarray, start: float, unit: float) -> shapely.Polygon:
    """The end of a limb that lies over the cloth, from this share of its length on."""
    heading = direction(chain[-1] - chain[-2])
    cuff = _shortened(chain, min(1, max(start, 0.6) + 0.1))[-1]
    radii = unit * _HAND_RADIUS * np.array([0.65, 0.7, 1])
    return hull(ovals(np.array([cuff, chain[-1], chain[-1] + heading * unit * 0.8 * _HAND_LENGTH]), radii, radii))


def _hand(chain: np.ndarray, joints: np.ndarray, unit: float) -> shapely.Polygon:
    """The hand shows beyond the cuff. It lays no joint bare, as the paper's rule covers them all."""
    heading = direction(chain[-1] - chain[-2])
    centre = chain[-1] + heading * unit * _HAND_LENGTH
    radius = min(0.8 * unit * _HAND_LENGTH, 0.8 * np.abs(joints - centre).min())
    cuff = centre + heading * radius * np.array([-1.1 - 0.35j, -1.1 + 0.35j])
    return hull(cuff, centre + heading * ovals(np.zeros(1), radius, 0.75 * radius))


def hide_covered(annotation: Annotation, areas: list[shapely.Geometry]) -> Annotation:
    covered = annotation.keypoints[..., 2] == VISIBLE
    xs, ys, _ = annotation.keypoints[covered].T
    covered[covered] = shapely.contains_xy(np.array(areas)[:, None], xs, ys).any(0)
    return annotation.hiding(covered)
