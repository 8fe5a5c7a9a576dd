"""Robe occlusion (MythPose §4.1): where robes go, and which joints they hide."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from thangka_data.core.annotation import ABSENT, Annotation, box_areas, contains
from thangka_data.core.schema import Schema
from thangka_data.errors import UsageError

_THICKNESS = (0.13, 0.22)  # above and below each joint, in the figure's limb lengths
_REPEAT = (0.32, 0.48)  # of the pattern, likewise
_RIPPLE = 0.1  # of the hem, in r
_AROUND = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CIRCLE = np.stack([np.cos(_AROUND), np.sin(_AROUND)], 1)


@dataclass(frozen=True)
class RobeSettings:
    share: float = 1.0  # of the limbs
    r_range: tuple[float, float] = (0.05, 0.1)  # in image widths
    folder: Path | None = None  # of textures

    def __post_init__(self) -> None:
        if self.r_range[0] > self.r_range[1]:
            raise UsageError("--robe-r takes the lower value first")


@dataclass(frozen=True)
class Robe:
    r: float
    texture: str
    polygon: np.ndarray  # (P, 2), before faces are cleared
    joints: np.ndarray  # (J, 2), which the folds follow
    repeat: float  # of the pattern, in pixels
    seed: int  # of the folds


def choose_robes(
    annotation: Annotation, schema: Schema, settings: RobeSettings, textures: list[str], rng: np.random.Generator
) -> list[Robe]:
    """Legs come first, so that arms lie over them."""
    central = annotation.central_figure(schema)
    parts = schema.with_role("limb")
    placed = annotation.keypoints[..., 2] > ABSENT
    rows = np.flatnonzero((annotation.figures == central) & np.isin(annotation.classes, parts) & placed.any(1))
    if not len(rows):
        return []
    length = 1.2 * float(np.sqrt(box_areas(annotation.boxes_xyxy[rows])).mean())  # of a limb, roughly
    count = int(settings.share * len(rows) + rng.random())  # rounded at random, so that the share holds on average
    chosen = rows[rng.permutation(len(rows))[:count]]
    robes = []
    for row in sorted(chosen, key=lambda row: -annotation.classes[row]):
        joints = annotation.keypoints[row, placed[row], :2]
        r = annotation.size_wh[0] * rng.uniform(*settings.r_range)
        texture = textures[rng.integers(len(textures))]
        repeat = length * rng.uniform(*_REPEAT)
        polygon = _outline(joints, r, length, rng)
        robes.append(Robe(r, texture, polygon, joints, repeat, seed=int(rng.integers(2**31))))
    return robes


def _outline(joints: np.ndarray, r: float, length: float, rng: np.random.Generator) -> np.ndarray:
    """The joints' hull, r wider on each side. Uneven thickness and a rippling hem keep corners off the joints."""
    shape = len(joints), len(_CIRCLE)
    radii = np.stack([np.full(shape, max(r, 1)), length * rng.uniform(*_THICKNESS, shape)], 2)
    hull = shapely.convex_hull(shapely.linestrings((joints[:, None] + radii * _CIRCLE).reshape(-1, 2)))
    ring = shapely.get_coordinates(shapely.segmentize(hull, hull.length / 28))[:-1]
    outward = ring - joints.mean(0)
    angles = np.arctan2(outward[:, 1], outward[:, 0])
    ripple = 2 + np.sin(5 * angles + rng.uniform(0, 7)) + np.sin(8 * angles + rng.uniform(0, 7))
    moved = ring + outward * (_RIPPLE * r * ripple / 2 / np.hypot(*outward.T))[:, None]
    moved[:, 0] = moved[:, 0].clip(ring[:, 0].min(), ring[:, 0].max())
    return moved


def face_boxes(annotation: Annotation, schema: Schema) -> np.ndarray:
    return annotation.boxes_xyxy[np.isin(annotation.classes, schema.with_role("face"))]


def hide_covered(annotation: Annotation, robes: list[Robe], faces_xyxy: np.ndarray) -> Annotation:
    xy = annotation.keypoints[..., :2]
    covered = np.zeros(xy.shape[:2], bool)
    for robe in robes:
        covered |= shapely.intersects_xy(shapely.polygons(robe.polygon), xy[..., 0], xy[..., 1])
    on_a_face = contains(faces_xyxy[:, None, None], xy).any(0)
    return annotation.hiding(covered & ~on_a_face)
