"""Painting a robe: patterned cloth with inked folds, shading, a lined hem and a soft shadow."""

import math

import cv2
import numpy as np

from thangka_data.augment.noise import smooth_noise
from thangka_data.augment.robe.placement import Robe
from thangka_data.utils.compiling import compiled

_CELLS_A_REPEAT = 13  # the fields that shape a robe are this coarse
_STEPS = 256
_ALONG = (np.arange(_STEPS) + 0.5) / _STEPS
# Across one fold: the cloth comes out of the shadow of the fold before, rises into the light, and ends in a line.
_FOLD_LIGHT = (-0.42 * (1 - _ALONG) ** 3 + 0.1 * np.sin(np.pi * _ALONG**2)).astype(np.float32)
_FOLD_LIGHT -= 0.55 * np.exp(-((np.minimum(_ALONG, 1 - _ALONG) / 0.035) ** 2))
# From outside the robe (0) over its edge (0.5) to well inside (1): opacity, light, share of lining, shadow.
_HEM = np.stack(
    [
        np.interp(_ALONG, [0.42, 0.52], [0, 1]),
        np.interp(_ALONG, [0.5, 0.57, 0.64, 0.8, 0.85, 0.89, 1], [0.3, 0.35, 0.92, 1, 0.5, 0.8, 1]),
        np.interp(_ALONG, [0.83, 0.87], [0.85, 0]),
        np.interp(_ALONG, [0.14, 0.45], [1, 0.75]),
    ],
    1,
).astype(np.float32)
_LININGS = np.array([(214, 172, 92), (52, 104, 80), (44, 66, 116), (170, 56, 40), (206, 140, 120)], np.float32)


def drape(pixels: np.ndarray, robe: Robe, tile: np.ndarray) -> None:
    """Paint into `pixels`."""
    rng = np.random.default_rng(robe.seed)
    cell = max(1, round(robe.repeat / _CELLS_A_REPEAT))
    low = np.maximum(robe.polygon.min(0) - 3 * cell, 0).astype(int)
    high = np.minimum(robe.polygon.max(0) + 3 * cell, pixels.shape[1::-1]).astype(int)
    columns, rows = ((high - low) // cell + 2).tolist()
    inside = np.zeros((rows, columns), np.uint8)
    cv2.fillPoly(inside, [((robe.polygon - low - 0.5) * (16 / cell)).astype(np.int32)], (255,), cv2.LINE_AA, 4)
    depth = cv2.GaussianBlur(inside.astype(np.float32), (5, 5), 0.9)

    start = complex(*robe.joints[0])
    chord = complex(*(robe.joints[-1] - robe.joints[0]))
    heading = chord / abs(chord) if abs(chord) > 1 else 1j
    span = max(abs(chord), 2 * robe.repeat)
    bulge = ((complex(*robe.joints.mean(0)) - start) / heading).imag * rng.uniform(1.5, 3)
    xs = np.arange(columns, dtype=np.float32) * cell + float(low[0])
    ys = np.arange(rows, dtype=np.float32) * cell + float(low[1])
    place = (xs + 1j * ys[:, None] - start) / heading  # real along the limb, imaginary across it
    along = place.real / span - 0.5
    across = place.imag - float(bulge) * np.exp(-4 * along**2)  # folds bend with the limb
    sway = smooth_noise(rng, (columns, rows), 4)
    strength = smooth_noise(rng, (columns, rows), 7)
    folds = across / (robe.repeat * rng.uniform(0.26, 0.36) * (1.2 - 0.5 * np.tanh(along))) + 0.33 * sway
    weave = (place + 1j * robe.repeat * 0.05 * sway) * (len(tile) / robe.repeat) + len(tile) * complex(*rng.random(2))
    fields = cv2.merge([depth, folds, (0.8 + 0.4 * strength).clip(0, 1), weave.imag, weave.real])
    lining = _LININGS[rng.integers(len(_LININGS))]
    _paint(pixels, low, high, cell, fields, tile, lining, _FOLD_LIGHT, _HEM)


def restore_faces(pixels: np.ndarray, original: np.ndarray, faces_xyxy: np.ndarray) -> None:
    """Each face's box is put back whole; the cloth fades out in a narrow band round it."""
    for x1, y1, x2, y2 in faces_xyxy.tolist():
        band = 1 + 0.04 * min(x2 - x1, y2 - y1)
        left, top = (max(0, math.floor(edge - band)) for edge in (x1, y1))
        window = np.s_[top : math.ceil(y2 + band), left : math.ceil(x2 + band)]
        height, width = pixels[window].shape[:2]
        share = np.outer(_ramp(top, height, y1, y2, band), _ramp(left, width, x1, x2, band))
        pixels[window] = cv2.blendLinear(original[window], pixels[window], share, 1 - share)


def _ramp(first: int, count: int, low: float, high: float, band: float) -> np.ndarray:
    """For `count` pixels from `first`: 1 between `low` and `high`, falling to 0 over `band`."""
    centres = np.arange(count) + 0.5 + first
    return np.interp(centres, [low - band, low - 0.5, high + 0.5, high + band], [0, 1, 1, 0]).astype(np.float32)


@compiled(fastmath=True)
def _paint(
    pixels: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    cell: int,
    fields: np.ndarray,  # (rows, columns, 5): depth, fold number, fold strength, texture x and y
    tile: np.ndarray,
    lining: np.ndarray,
    fold_light: np.ndarray,
    hem: np.ndarray,
) -> None:
    """One pass at full size. The fields are interpolated on the way, and their look-ups keep lines crisp."""
    wrap = np.uint64(len(tile) - 1)  # unsigned indices spare a test for negative ones
    texels = tile.ravel()
    fraction_bits = np.uint64(16)
    row_length = np.uint64(3 * len(tile))
    channels = np.uint64(3)
    for y in range(low[1], high[1]):
        row = (y - low[1]) // cell
        down = (y - low[1]) % cell / cell
        line = fields[row] + np.float32(down) * (fields[row + 1] - fields[row])
        out = pixels[y].ravel()
        for column in range(len(line) - 1):
            depth, depth_step = line[column, 0], (line[column + 1, 0] - line[column, 0]) / np.float32(cell)
            if depth + line[column + 1, 0] < 4:
                continue
            inside = min(depth, line[column + 1, 0]) > 250
            strength = line[column, 2]
            first = low[0] + column * cell
            fold, fold_step = _fixed_point_steps(line[column, 1] * _STEPS, line[column + 1, 1] * _STEPS, cell)
            u, u_step = _fixed_point_steps(line[column, 3], line[column + 1, 3], cell)
            v, v_step = _fixed_point_steps(line[column, 4], line[column + 1, 4], cell)
            for x in range(first, min(first + cell, high[0])):
                offset = channels * np.uint64(x)
                texel = (v >> fraction_bits & wrap) * row_length + (u >> fraction_bits & wrap) * channels
                light = np.float32(1) + strength * fold_light[np.uint8(fold >> fraction_bits)]
                if inside:
                    scaled = np.uint64(np.int32(light * np.float32(256)))
                    for channel in range(channels):
                        out[offset + channel] = min(texels[texel + channel] * scaled >> np.uint64(8), np.uint64(255))
                else:
                    level = np.uint8(np.int32(depth))
                    opacity = hem[level, 0]
                    shade = hem[level, 1]
                    lined = hem[level, 2]
                    shadow = hem[level, 3]
                    light *= opacity * shade
                    for channel in range(channels):
                        cloth = texels[texel + channel] + lined * (lining[channel] - texels[texel + channel])
                        under = (np.float32(1) - opacity) * shadow * out[offset + channel]
                        out[offset + channel] = min(np.int32(under + light * cloth), 255)
                depth += depth_step
                fold += fold_step
                u += u_step
                v += v_step


@compiled(inline="always")
def _fixed_point_steps(start: float, end: float, steps: int) -> tuple[np.uint64, np.uint64]:
    """A value and its step with 16 bits of fraction. Negative ones wrap round, as tiles and folds do."""
    return np.uint64(np.int64(start * 65536)), np.uint64(np.int64((end - start) * (65536 / steps)))
