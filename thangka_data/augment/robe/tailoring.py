"""Cutting one garment for a figure: a skirt over legs and lap, a robe over arms and trunk, and a shawl."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import shapely

from thangka_data.augment.robe.curves import direction, distances, hull, normals, outline, ovals, to_xy
from thangka_data.augment.robe.placement import Limb, Wearer

# Lengths are in the wearer's units.
_WEBBING = 1.2  # cloth spans any hollow of less than this radius
_BILLOW_LENGTH, _BILLOW_HEIGHT = 0.95, 0.09
_POINTS_A_BILLOW = 5
_MOST_FOLDED_SLEEVES = 6
_SHAWL_CHANCE = 0.75


class Swag(NamedTuple):
    """Nested folds that hang from the `origin`. The outermost is a U that reaches the `tip`."""

    origin: complex
    tip: complex
    half_width: float


@dataclass(frozen=True)
class Panel:
    area: shapely.Polygon  # clockwise on screen, before faces and hands are cleared
    cloth: int  # the garment's first or second
    swags: list[Swag]  # each lies over those before it
    limbs: list[Limb]
    trim: np.ndarray  # points near which its edge has a border, as its hem always does


@dataclass(frozen=True)
class Garment:
    wearer: Wearer
    panels: list[Panel]  # each lies over those before it
    shown: list[shapely.Geometry]  # what is left of each

    def record(self, textures: list[str]) -> list[dict[str, Any]]:
        """For each limb: its r, its texture, and the stretch of its panel from the trunk to r beyond its joints."""
        robes = []
        for panel in self.panels:
            _, top, _, bottom = panel.area.bounds
            for limb in panel.limbs:
                xs = np.append(limb.area, self.wearer.hips).real
                stretch = shapely.clip_by_rect(panel.area, xs.min(), top - 1, xs.max(), bottom + 1)
                polygon = shapely.get_coordinates(stretch if isinstance(stretch, shapely.Polygon) else panel.area)
                robes.append({"r": limb.r, "texture": textures[panel.cloth], "polygon": polygon[:-1]})
        return robes


def cut_garment(wearer: Wearer, rng: np.random.Generator) -> Garment:
    legs = [limb for limb in wearer.limbs if limb.is_leg]
    arms = [limb for limb in wearer.limbs if not limb.is_leg]
    panels = [_robe(wearer, arms, rng)] if arms else []
    if legs:
        panels.append(_skirt(wearer, legs, rng))
    if len(arms) > 1 and rng.random() < _SHAWL_CHANCE:
        panels.append(_shawl(wearer, arms[rng.integers(len(arms))], panels, rng))
    return Garment(wearer, panels, [panel.area.difference(wearer.bare) for panel in panels])


def _skirt(wearer: Wearer, legs: list[Limb], rng: np.random.Generator) -> Panel:
    unit, down, lap = wearer.unit, wearer.down, wearer.hips.mean()
    waist = lap - down * unit * rng.uniform(0.25, 0.45)
    over_legs = np.concatenate([leg.area for leg in legs])
    points = np.append(over_legs, waist + 0.35j * down * unit * np.array([-1, 1]))
    extent = (points - waist) / down  # real down the figure, imaginary across it
    length, half_width = max(extent.real.max(), unit), np.abs(extent.imag).max()
    swags = [Swag(waist - down * length, waist + 1.6 * down * length, 1.5 * half_width)]
    for index in rng.permutation(len(legs))[:2]:
        farthest = legs[index].joints[np.abs(legs[index].joints - waist).argmax()]
        tip = farthest + direction(farthest - waist) * unit * rng.uniform(0.3, 0.9) + _jitter(rng, 0.2 * unit)
        swags.append(Swag(waist + _jitter(rng, 0.15 * unit), tip, unit * rng.uniform(0.6, 0.9)))
    apron = waist + down * length * rng.uniform(0.6, 1.0) + _jitter(rng, 0.15 * unit)
    swags.append(Swag(waist - 0.2 * down * unit, apron, min(half_width, unit * rng.uniform(0.6, 1.1))))
    return Panel(_billowed(hull(points), over_legs, unit, rng), 0, swags, legs, np.array([waist]))


def _robe(wearer: Wearer, arms: list[Limb], rng: np.random.Generator) -> Panel:
    """With one sleeve it runs from that shoulder to the hips, and leaves the other shoulder bare."""
    unit, down, neck = wearer.unit, wearer.down, wearer.neck
    shoulders, hips = np.array([arm.joints[0] for arm in arms]), ovals(wearer.hips, 0.3 * unit, 0.2 * unit)
    collar = neck + 0.35 * (shoulders - neck) - 0.25 * down * unit
    sleeves = [
        hull(arm.area, arm.joints[1:] + 1j * unit * rng.uniform(0.3, 0.9), collar[[index]])
        for index, arm in enumerate(arms)
    ]
    whole = shapely.union_all([hull(ovals(shoulders, 0.2 * unit, 0.18 * unit), collar, hips), *sleeves])
    whole = whole.buffer(_WEBBING * unit, join_style="mitre").buffer(-_WEBBING * unit, quad_segs=3)
    over_arms = np.concatenate([arm.area for arm in arms])
    area = _billowed(whole, np.append(over_arms, wearer.hips), unit, rng)
    neckline = hull(neck + down * unit * np.array([-0.6 - 0.45j, -0.6 + 0.45j, -0.2j, 0.2j, rng.uniform(0.25, 0.6)]))
    area = _solid(shapely.union_all([area.difference(neckline), *(hull(arm.area) for arm in arms)]))

    reach = np.abs(over_arms - neck).max() + unit
    swags = [Swag(neck - down * reach, neck + down * 1.3 * reach, 1.2 * reach)]
    swags.append(Swag(neck + _jitter(rng, 0.15 * unit), wearer.hips.mean() + _jitter(rng, 0.2 * unit), 0.8 * unit))
    for arm in arms[:_MOST_FOLDED_SLEEVES]:
        tip = arm.joints[1:].mean() if len(arm.joints) > 1 else arm.joints[0]
        tip += 0.7 * unit * (down + 0.5 * direction(tip - neck)) + _jitter(rng, 0.15 * unit)
        swags.append(Swag(arm.joints[0] - 0.5 * down * unit, tip, unit * rng.uniform(0.45, 0.7)))
    return Panel(area, 1, swags, arms, neck + down * unit * np.array([0.1, 0.4]))


def _shawl(wearer: Wearer, arm: Limb, under: list[Panel], rng: np.random.Generator) -> Panel:
    """From one shoulder across to the other hip. It covers nothing that is not covered already."""
    unit, down, shoulder = wearer.unit, wearer.down, arm.joints[0]
    outwards = 1j * down * np.sign(((shoulder - wearer.neck) / down).imag)
    top, hip = shoulder - 0.7 * down * unit, wearer.hips.mean() - outwards * unit * rng.uniform(0.3, 0.9)
    steps = np.linspace(0, 1, 10)
    edge = top - 0.3 * outwards * unit + (hip - top) * steps + 0.3 * outwards * unit * np.sin(np.pi * steps)
    hem = hip + outwards * unit * 3.5 * steps + down * unit * rng.uniform(0.3, 0.7) * np.sin(4 * steps)
    shape = shapely.polygons(to_xy(np.concatenate([edge, hem[1:], [top + (4 * outwards - 3 * down) * unit]]))).buffer(0)
    parts = shapely.get_parts(shape.intersection(shapely.union_all([panel.area for panel in under])))
    area = _solid(max(parts, key=shapely.area, default=shapely.Polygon()))
    swags = [
        Swag(top - 2 * down * unit, top + 5 * down * unit, 3 * unit),
        Swag(top, top + 1.25 * (hip - top), 0.9 * unit),
        Swag(top, shoulder + unit * (1.7 * down + 0.4 * outwards), 0.6 * unit),
    ]
    return Panel(area, 0, swags, [], edge[2:])


def _jitter(rng: np.random.Generator, spread: float) -> complex:
    return complex(*rng.normal(0, spread, 2))


def _solid(area: shapely.Geometry) -> shapely.Polygon:
    """One polygon without holes, clockwise on screen, that holds all of the area."""
    ring = (area if isinstance(area, shapely.Polygon) else area.convex_hull).exterior
    return shapely.polygons(ring if ring.is_ccw else ring.reverse())


def _billowed(area: shapely.Geometry, within: np.ndarray, unit: float, rng: np.random.Generator) -> shapely.Polygon:
    """Its outline swells in uneven arcs, but no further to the left or right than the points `within`."""
    corners = outline(_solid(area))
    places = distances(corners)
    count = min(max(int(places[-1] / (_BILLOW_LENGTH * unit)), 4), 30)
    notches = np.linspace(0, places[-1], count + 1)
    notches[1:-1] += rng.uniform(-0.3, 0.3, count - 1) * notches[1]
    steps = np.interp(np.arange(count * _POINTS_A_BILLOW) / _POINTS_A_BILLOW, np.arange(count + 1), notches)
    steps = np.sort(np.concatenate([steps, places[1:-1]]))  # no corner is cut off
    edge = np.interp(steps, places, corners)
    billow, phase = np.divmod(np.interp(steps, notches, np.arange(count + 1)), 1)
    heights = _BILLOW_HEIGHT * unit * rng.uniform(0.5, 1.5, count + 1)
    edge -= normals(edge) * heights[billow.astype(int)] * np.sin(np.pi * phase)
    edge.real = edge.real.clip(within.real.min(), within.real.max())
    swollen = shapely.polygons(to_xy(edge))
    return swollen if swollen.is_valid else _solid(swollen.buffer(0))
