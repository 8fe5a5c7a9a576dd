"""Painting a garment as a Thangka painter does: flat cloth, nested fold lines, a gold border and a dark contour."""

from dataclasses import dataclass

import cv2
import numpy as np

from thangka_data.augment.robe.curves import along, direction, normals, outline, ribbons, rings, to_xy
from thangka_data.augment.robe.palette import Palette
from thangka_data.augment.robe.tailoring import Garment, Panel, Swag

# Lengths are in the wearer's units.
_FOLD_SPACING, _LINE_WIDTH, _BORDER_WIDTH, _TRIM_REACH = 0.19, 0.013, 0.085, 0.35
_MOST_FOLDS = 16  # in a swag
_ACROSS = np.linspace(-1, 1, 17)
_TAPER = 1 - _ACROSS**2
_BEAD = np.array([0.2, 0.2j, -0.2, -0.2j])
_BITS = 4  # of a fraction of a pixel, in OpenCV's drawing
_LIT = 240  # the light on plain cloth
_GOLD = np.array([[226.0, 180, 84]])


@dataclass(frozen=True)
class _Brush:
    unit: float
    down: complex
    palette: Palette
    gold: np.ndarray
    shaded: float  # the light in the hollow of a fold
    rng: np.random.Generator

    @property
    def width(self) -> float:
        """Of a line, in pixels."""
        return _LINE_WIDTH * self.unit

    def ink_on(self, ground: np.ndarray) -> np.ndarray:
        """The colour of a line. One that should be thinner than a pixel is paler instead."""
        opacity = min(max(0.3 + 0.6 * self.width, 0.6), 0.9)
        return ground + opacity * (np.minimum(self.palette.ink + 0.12 * ground, 0.55 * ground) - ground)


def drape(
    pixels: np.ndarray, garment: Garment, tiles: list[np.ndarray], palette: Palette, rng: np.random.Generator
) -> None:
    """Paint into `pixels`. The tiles are those of the garment's two cloths, at the size at which they are shown."""
    shading = rng.uniform(25, 60) * min(1.0, 0.3 + float(palette.colours.std()) / 40)  # line art has little
    brush = _Brush(garment.wearer.unit, garment.wearer.down, palette, palette.nearest(_GOLD)[0], _LIT - shading, rng)
    grounds = [np.array(cv2.mean(tile)[:3]) for tile in tiles]
    for panel, shown in zip(garment.panels, garment.shown):
        if shown.is_empty:
            continue
        left, top, right, bottom = (max(0, round(edge + margin)) for edge, margin in zip(shown.bounds, (-2, -2, 2, 2)))
        window, corner = pixels[top:bottom, left:right], complex(left, top)
        if not window.size:
            continue
        height, width = window.shape[:2]
        tile, ground = tiles[panel.cloth], grounds[panel.cloth]
        ink = brush.ink_on(ground)
        light = _folds((width, height), panel.swags, corner, float(ink.sum() / max(1, ground.sum())), brush)
        layer = cv2.cvtColor(light, cv2.COLOR_GRAY2RGB)
        strip = cv2.repeat(tile, 1, width // len(tile) + 1)[:, :width]
        for row in range(0, height, len(tile)):
            band = layer[row : row + len(tile)]
            cv2.multiply(band, strip[: len(band)], band, scale=1 / _LIT)
        _paint_border(layer, panel, corner, grounds[1 - panel.cloth], ink, brush)

        outlines, mask = [_fixed(ring - corner) for ring in rings(shown)], np.zeros_like(light)
        cv2.fillPoly(mask, outlines, (255,), cv2.LINE_8, _BITS)
        cv2.copyTo(layer, mask, window)
        cv2.polylines(window, outlines, False, ink.tolist(), 1, cv2.LINE_AA, _BITS)


def _fixed(points: np.ndarray) -> np.ndarray:
    """For OpenCV, which counts from the centre of the first pixel."""
    return ((to_xy(points) - 0.5) * 2**_BITS).astype(np.int32)


def _folds(size_wh: tuple[int, int], swags: list[Swag], corner: complex, under_ink: float, brush: _Brush) -> np.ndarray:
    """The light on the cloth, in (H, W) bytes. A line leaves the share `under_ink` of it."""
    folds, counts = _fold_lines(swags, brush)
    folds -= corner
    swell = normals(folds) * _TAPER
    depths = brush.unit * _FOLD_SPACING * brush.rng.uniform(0.2, 0.6, (len(folds), 1))
    step = max(1, round(brush.unit / 35))  # shading is soft, so it is drawn small
    strokes, hollows = _fixed(folds), _fixed(ribbons(folds[:, ::2], swell[:, ::2] * depths) / step)

    width, height = size_wh
    lines = np.full((height, width), 255, np.uint8)
    shade = np.full((height // step + 1, width // step + 1), _LIT, np.uint8)
    for first, count in zip(np.cumsum(counts) - counts, counts):
        own = slice(first, first + count)
        if first:  # it lies over the swags before it
            cv2.fillPoly(shade, [strokes[first] // step], (_LIT,), cv2.LINE_8, _BITS)
            cv2.fillPoly(lines, [strokes[first]], (255,), cv2.LINE_8, _BITS)
        cv2.fillPoly(shade, list(hollows[own]), (brush.shaded,), cv2.LINE_8, _BITS)
        cv2.polylines(lines, list(strokes[own]), False, (255 * under_ink,), 1, cv2.LINE_AA, _BITS)
        if brush.width > 2:
            cv2.fillPoly(
                lines,
                list(_fixed(ribbons(folds[own], swell[own] * (brush.width - 1)))),
                (255 * under_ink,),
                cv2.LINE_8,
                _BITS,
            )
    mottle = cv2.resize(brush.rng.integers(256, size=(14, 14), dtype=np.uint8), shade.shape[::-1])
    weight = (3 + brush.palette.grain) / 60
    softened = cv2.addWeighted(cv2.GaussianBlur(shade, (3, 3), 0), 1, mottle, weight, -127.5 * weight)
    return cv2.multiply(cv2.resize(softened, None, fx=step, fy=step)[:height, :width], lines, scale=1 / 255)


def _fold_lines(swags: list[Swag], brush: _Brush) -> tuple[np.ndarray, np.ndarray]:
    """(N, P) lines, and how many each swag has. Its first is its rim; the others stop short, on alternate sides."""
    origins, tips, half_widths = np.array(swags).T
    axes = tips - origins
    counts = (np.sqrt(np.abs(axes * half_widths)) / (_FOLD_SPACING * brush.unit)).astype(int).clip(2, _MOST_FOLDS)
    swag = np.repeat(np.arange(len(swags)), counts)[:, None]  # of each line
    order = np.arange(len(swag))[:, None] - (np.cumsum(counts) - counts)[swag]
    jitter, shortening = brush.rng.random((2, len(swag), 1)) * (order > 0)
    lean, wave, phase = brush.rng.random((len(swags), 3)).T[:, swag]
    sizes = 1 - (order - 0.6 * jitter) / counts[swag]
    cut = 0.45 * np.sqrt(shortening)
    across = (1 - cut) * _ACROSS + cut * (-1) ** order
    drop = (1 - across**2) * (1 + 0.05 * np.sin(3 * (1 + wave) * across + 7 * phase + 5 * sizes))
    sideways = (across + (lean - 0.5) / 2 * drop**2) * sizes**0.8
    return origins[swag] + axes[swag] * sizes * drop + (1j * direction(axes) * half_widths)[swag] * sideways, counts


def _paint_border(
    layer: np.ndarray, panel: Panel, corner: complex, lining: np.ndarray, ink: np.ndarray, brush: _Brush
) -> None:
    """A gold band along the hem and the trimmed edges. Here and there it turns over and shows its lining."""
    width = _BORDER_WIDTH * brush.unit
    steps = np.arange(min(max(int(panel.area.length / (1.3 * width)), 16), 300))
    edge = along(outline(panel.area), steps / steps[-1])
    inwards = normals(edge)
    # Where cloth turns away round a shoulder or a knee it has no edge, so the band runs out there.
    is_trimmed = np.abs(edge[:, None] - panel.trim).min(1) < _TRIM_REACH * brush.unit
    presence = (2.5 * np.maximum(-(inwards / brush.down).real, is_trimmed) - 0.2).clip(0, 1)
    presence = np.convolve(presence, (0.2,) * 5, "same")
    turned = np.maximum(np.sin(steps * brush.rng.uniform(0.3, 0.5) + brush.rng.uniform(0, 7)), 0)
    edge -= corner
    band = inwards * width * presence
    outer, banded, lined = _fixed(np.array([edge, edge + band, edge + band * (1 + 1.3 * turned)]))
    for inner, colour in ((lined, lining), (banded, brush.gold)):
        cv2.fillPoly(layer, [outer, inner], colour.tolist(), cv2.LINE_8, _BITS)
        cv2.polylines(layer, [inner], False, ink.tolist(), 1, cv2.LINE_AA, _BITS)
    beads = (edge + inwards * width / 2)[presence > 0.9, None] + width * _BEAD
    if len(beads) and width > 4:
        cv2.fillPoly(layer, list(_fixed(beads)), ((ink + brush.gold) / 2).tolist(), cv2.LINE_8, _BITS)
