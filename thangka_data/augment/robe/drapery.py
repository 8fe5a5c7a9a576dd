"""Painting a garment as a Thangka painter does: flat cloth, nested fold lines, a gold border and a dark contour."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from thangka_data.augment.noise import smooth_noise
from thangka_data.augment.robe.curves import along, direction, normals, ribbons, rings, to_xy
from thangka_data.augment.robe.palette import Palette
from thangka_data.augment.robe.tailoring import Garment, Panel, Swag

# Lengths are in the wearer's units.
_FOLD_SPACING, _LINE_WIDTH, _BORDER_WIDTH = 0.19, 0.013, 0.085
_MOST_FOLDS = 24  # in a swag
_ACROSS = np.linspace(-1, 1, 17)
_TAPER = 1 - _ACROSS**2
_BITS = 4  # of a fraction of a pixel, in OpenCV's drawing
_GOLD = np.array([[226.0, 180, 84]])


@dataclass(frozen=True)
class _Brush:
    unit: float
    down: complex
    palette: Palette
    gold: np.ndarray
    rng: np.random.Generator

    @property
    def width(self) -> float:
        """Of a line, in pixels."""
        return _LINE_WIDTH * self.unit

    @property
    def opacity(self) -> float:
        """A line that should be thinner than a pixel is paler instead."""
        return min(max(0.3 + 0.6 * self.width, 0.6), 0.9)


def drape(
    pixels: np.ndarray, garment: Garment, tiles: list[np.ndarray], palette: Palette, rng: np.random.Generator
) -> None:
    """Paint into `pixels`. The tiles are those of the garment's two cloths, at the size at which they are shown."""
    wearer = garment.wearer
    brush = _Brush(wearer.unit, wearer.down, palette, palette.nearest(_GOLD)[0], rng)
    canvas = shapely.box(-1, -1, pixels.shape[1] + 1, pixels.shape[0] + 1)
    for panel in garment.panels:
        # The contour's soft edge must not touch a face.
        area = panel.area.difference(wearer.bare.buffer(1.5, quad_segs=1))
        if shapely.intersection(area, canvas).area > 1:
            _paint_panel(pixels, panel, area, tiles[panel.cloth], tiles[1 - panel.cloth], brush)


def _paint_panel(
    pixels: np.ndarray, panel: Panel, area: shapely.Geometry, tile: np.ndarray, other: np.ndarray, brush: _Brush
) -> None:
    left, top, right, bottom = (max(0, round(edge)) for edge in np.add(area.bounds, (-2, -2, 2, 2)))
    window, corner = pixels[top:bottom, left:right], complex(left, top)
    height, width = window.shape[:2]
    ground = np.array(cv2.mean(tile)[:3])
    ink = np.minimum(brush.palette.ink + 0.12 * ground, 0.55 * ground)
    line_colour = ground + brush.opacity * (ink - ground)

    swags = [Swag(origin - corner, tip - corner, half_width) for origin, tip, half_width in panel.swags]
    light = _folds((width, height), swags, float(line_colour.sum() / max(1, ground.sum())), brush)
    layer = cv2.repeat(tile, height // len(tile) + 1, width // len(tile) + 1)[:height, :width]
    layer = cv2.multiply(layer, cv2.cvtColor(light, cv2.COLOR_GRAY2RGB), scale=1 / 240)
    for ring in rings(shapely.reverse(shapely.normalize(panel.area))):
        _paint_border(layer, ring - corner, panel.trim - corner, np.array(cv2.mean(other)[:3]), line_colour, brush)
    outlines = _fixed([ring - corner for ring in rings(area)])
    mask = np.zeros((height, width), np.uint8)
    cv2.fillPoly(mask, outlines, (255,), cv2.LINE_8, _BITS)
    cv2.copyTo(layer, mask, window)
    cv2.polylines(window, outlines, False, line_colour.tolist(), 1 + (brush.width > 2), cv2.LINE_AA, _BITS)


def _fixed(lines: np.ndarray | list[np.ndarray]) -> list[np.ndarray]:
    """For OpenCV, which counts from the centre of the first pixel."""
    if isinstance(lines, list):
        return [_fixed(line[None])[0] for line in lines]
    return list(((to_xy(lines) - 0.5) * 2**_BITS).astype(np.int32))


def _folds(size_wh: tuple[int, int], swags: list[Swag], under_ink: float, brush: _Brush) -> np.ndarray:
    """(H, W) bytes: 240 on plain cloth, and less in the shade of a fold. A line leaves the share `under_ink`."""
    rng = brush.rng
    step = max(1, round(brush.unit / 45))  # shading is soft, so it is drawn small
    small_wh = size_wh[0] // step + 1, size_wh[1] // step + 1
    shade, lines = np.full(small_wh[::-1], 240, np.uint8), np.full(size_wh[::-1], 255, np.uint8)
    shaded = 240 - rng.uniform(25, 60) * min(1.0, 0.3 + float(brush.palette.colours.std()) / 40)
    for swag in swags:
        rim, folds = _swag_curves(swag, brush)
        cv2.fillPoly(shade, _fixed(rim[None] / step), (240,), cv2.LINE_8, _BITS)
        cv2.fillPoly(lines, _fixed(rim[None]), (255,), cv2.LINE_8, _BITS)
        swell = normals(folds) * _TAPER
        depths = brush.unit * _FOLD_SPACING * rng.uniform(0.2, 0.6, (len(folds), 1))
        cv2.fillPoly(shade, _fixed(ribbons(folds, swell * depths) / step), (shaded,), cv2.LINE_8, _BITS)
        inked = (255 * under_ink,)
        cv2.polylines(lines, _fixed(folds), False, inked, 1, cv2.LINE_AA, _BITS)
        if brush.width > 1.5:
            cv2.fillPoly(lines, _fixed(ribbons(folds, swell * (brush.width - 1))), inked, cv2.LINE_8, _BITS)
    mottle = smooth_noise(rng, small_wh, 9, 2) * (2 + brush.palette.grain)
    shade = cv2.add(cv2.GaussianBlur(shade, (5, 5), 1.1), mottle, dtype=cv2.CV_8U)
    shade = cv2.resize(shade, None, fx=step, fy=step)[: size_wh[1], : size_wh[0]]
    return cv2.multiply(shade, lines, scale=1 / 255)


def _swag_curves(swag: Swag, brush: _Brush) -> tuple[np.ndarray, np.ndarray]:
    """Its rim, and (N, P) fold lines. The first of them is the rim; the others stop short, on alternate sides."""
    rng, axis = brush.rng, swag.tip - swag.origin
    count = int(np.clip((abs(axis) * swag.half_width) ** 0.5 / (_FOLD_SPACING * brush.unit), 2, _MOST_FOLDS))
    order = np.arange(count)[:, None]
    sizes = 1 - (order + rng.uniform(-0.3, 0.3, (count, 1))) / (count + 0.5)
    halves = rng.uniform(0.55, 0.9, (count, 1))
    sizes[0] = halves[0] = 1
    across = halves * _ACROSS + (1 - halves) * (-1) ** order
    lean, wave, phase = rng.uniform(-0.25, 0.25), rng.uniform(3, 6), rng.uniform(0, 7)
    drop = (1 - across**2) * (1 + 0.05 * np.sin(wave * across + phase + 5 * sizes))
    sideways = (across + lean * drop**2) * sizes**0.8
    folds = swag.origin + axis * sizes * drop + 1j * direction(np.array(axis)) * swag.half_width * sideways
    return folds[0], folds


def _paint_border(
    layer: np.ndarray, ring: np.ndarray, trim: np.ndarray, lining: np.ndarray, ink: np.ndarray, brush: _Brush
) -> None:
    """A gold band along the hem and near the points of `trim`. Here and there it turns over and shows its lining."""
    rng, width = brush.rng, _BORDER_WIDTH * brush.unit
    count = int(np.clip(np.abs(np.diff(ring)).sum() / (1.2 * width), 16, 300))
    edge = along(ring, np.linspace(0, 1, count))
    inwards = normals(edge)
    # Where cloth turns away round a shoulder or a knee it has no edge, so the band runs out there.
    facing = np.maximum(-(inwards / brush.down).real, np.abs(edge[:, None] - trim).min(1) < 0.35 * brush.unit)
    presence = np.convolve(np.pad((2.5 * facing - 0.2).clip(0, 1), 2, "wrap"), np.full(5, 0.2), "valid")
    turned = np.sin(np.arange(count) * rng.uniform(0.3, 0.5) + rng.uniform(0, 7)).clip(0)
    for depth, colour in ((1 + 1.3 * turned, lining), (1, brush.gold)):
        offsets = inwards * width * presence * depth
        cv2.fillPoly(layer, _fixed(ribbons(edge, offsets)[None]), colour.tolist(), cv2.LINE_8, _BITS)
        cv2.polylines(layer, _fixed((edge + offsets)[None]), False, ink.tolist(), 1, cv2.LINE_AA, _BITS)
    beads = (edge + inwards * width / 2)[presence > 0.9, None] + 0.2 * width * np.array([1, 1j, -1, -1j])
    if len(beads):
        cv2.fillPoly(layer, _fixed(beads), ((ink + brush.gold) / 2).tolist(), cv2.LINE_8, _BITS)
