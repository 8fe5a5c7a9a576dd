"""Local features: blobs at every scale (Lowe, IJCV 2004), each with a 64-bit code of the pattern round it.

Paintings hang upright, so the patterns are not turned to a direction of their own, as SIFT's are.
"""

import math
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

MOST_FEATURES = 192
_LEAST_AREA, _MOST_AREA, _LONGEST = 160**2, 256**2, 1024  # pixels of the picture that is searched
_OCTAVES, _LEVELS = 5, 2  # levels in an octave
_SIGMAS = 2 ** (np.arange(_LEVELS + 3) / _LEVELS)
_LEAST_CONTRAST = 1.0  # grey levels
_MOST_ELONGATION = 10
_MARGIN = 3  # pixels
_HALF_MERIT = 0.2  # this far from the centre, a feature counts half
_PATCH, _PATCH_STEP, _PATCH_FADE = 16, 0.8, 0.4  # samples each way, sigmas between them, and the window's width
_GREY = np.array([[0.25, 0.5, 0.25]], np.float32)  # near brightness, and the same for RGB and BGR


class Features(NamedTuple):
    """The best come first. Lengths are shares of the picture's longer side."""

    places: np.ndarray  # (N,) x + iy, from the picture's centre
    sizes: np.ndarray  # (N,)
    codes: np.ndarray  # (N,) uint64; lower bits stand for lower frequencies
    corner: complex  # the place of the bottom right corner

    def mirrored(self) -> "Features":
        return self._replace(places=-self.places.conj(), codes=self.codes ^ MIRRORED_BITS)


def _frequencies() -> list[tuple[int, int]]:
    """The 64 lowest (down, across), less those whose sign every round blob shares."""
    pairs = sorted(product(range(_PATCH), repeat=2), key=lambda pair: pair[0] ** 2 + pair[1] ** 2)
    return [(down, across) for down, across in pairs if down % 2 or across % 2 or down + across > 4][:64]


def _basis() -> np.ndarray:
    """(samples, 64) cosines under a round window. None responds to plain brightness."""
    along = (np.arange(_PATCH) + 0.5) / _PATCH
    window = np.exp(-(((along - 0.5) / _PATCH_FADE) ** 2) / 2)
    waves = window * np.cos(np.pi * np.arange(_PATCH)[:, None] * along)
    waves[1:] -= waves[1:].sum(1, keepdims=True) * window / window.sum()
    return np.array([np.outer(waves[down], waves[across]).ravel() for down, across in _frequencies()], np.float32).T


def _packed(bits: np.ndarray) -> np.ndarray:
    return np.packbits(bits, axis=-1, bitorder="little").view("<u8")[..., 0]


_BASIS = _basis()
MIRRORED_BITS = _packed(np.array([across % 2 for _, across in _frequencies()]))  # these change in a mirror


def find_features(pixels: np.ndarray) -> Features:
    sheet, octave_boxes = _pyramid(pixels)
    blurred = [sheet]
    for sigma in np.sqrt(np.diff(_SIGMAS**2, prepend=0)):
        side = 2 * math.ceil(2.5 * sigma) + 1
        blurred.append(cv2.GaussianBlur(blurred[-1], (side, side), sigma))
    x, y, levels, contrasts = _blobs(blurred[1:])
    left, top, right, bottom = octave_boxes.T[..., None]
    inside = (x > left + _MARGIN) & (x < right - _MARGIN) & (y > top + _MARGIN) & (y < bottom - _MARGIN)
    octaves = inside.argmax(0)
    centres = (left + right + 1j * (top + bottom))[octaves, 0] / 2
    longer_sides = np.maximum(right - left, bottom - top)[octaves, 0] + 1
    sigmas = 2 ** (levels / _LEVELS)
    places = (x + 1j * y - centres) / longer_sides
    sizes = sigmas / longer_sides
    # Large features survive shrinking, and central ones are those that a mount or a crop leaves.
    merits = inside.any(0) * contrasts * sizes / (1 + (np.abs(places) / _HALF_MERIT) ** 2)
    best = np.argsort(-merits, kind="stable")[: min(MOST_FEATURES, np.count_nonzero(merits))]
    codes = _describe(blurred[1], x[best], y[best], sigmas[best], octave_boxes[octaves[best]])
    height, width = pixels.shape[:2]
    return Features(places[best], sizes[best], codes, complex(width, height) / (2 * max(width, height)))


def _pyramid(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every octave on one sheet, so that each step is one call; and the first and last pixel of each, as xyxy."""
    grey = cv2.transform(pixels, _GREY)
    scale = math.sqrt(min(max(grey.size, _LEAST_AREA), _MOST_AREA) / grey.size)
    unit = 2 ** (_OCTAVES - 1)  # so that every octave halves exactly
    height, width = (min(max(unit * round(length * scale / unit), unit), _LONGEST) for length in grey.shape)
    octave = cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    sheet = np.zeros((height, width * 3 // 2), np.float32)
    sheet[:, :width] = octave
    boxes, top = [(0, 0, width - 1, height - 1)], 0
    for _ in range(1, _OCTAVES):
        octave = cv2.resize(octave, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        right, bottom = width + octave.shape[1], top + octave.shape[0]
        sheet[top:bottom, width:right] = octave
        boxes.append((width, top, right - 1, bottom - 1))
        top = bottom
    return sheet, np.array(boxes, np.float32)


def _blobs(blurred: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    """The x, y, level and contrast of each peak in the differences of Gaussians, placed between the samples."""
    height, width = blurred[0].shape
    stack = np.empty((len(blurred) - 1, height, width), np.float32)
    for level, layer in enumerate(stack):
        cv2.absdiff(blurred[level], blurred[level + 1], layer)
    nearby = cv2.dilate(stack.reshape(-1, width), np.ones((3, 3), np.uint8)).reshape(stack.shape)
    highest = np.maximum(np.maximum(nearby[:-2], nearby[2:]), nearby[1:-1])
    at = np.flatnonzero((stack[1:-1] >= highest) & (highest > _LEAST_CONTRAST)) + height * width
    strides = np.array([[1], [width], [height * width]])
    peaks, before, after = stack.take(at), stack.take(at - strides), stack.take(at + strides)
    curvatures = np.maximum(2 * peaks - before - after, 1e-6)
    diagonals = stack.take(at + np.array([[width + 1], [-width - 1], [width - 1], [1 - width]]))
    twists = (diagonals[0] + diagonals[1] - diagonals[2] - diagonals[3]) / 4
    determinants = curvatures[0] * curvatures[1] - twists**2
    traces = curvatures[0] + curvatures[1]
    compact = determinants * (_MOST_ELONGATION + 1) ** 2 > _MOST_ELONGATION * traces**2  # else it slides along a line
    positions = np.array(np.unravel_index(at, stack.shape)[::-1]) + (after - before) / (2 * curvatures)
    return (*positions[:, compact].astype(np.float32), peaks[compact])


def _describe(sheet: np.ndarray, x: np.ndarray, y: np.ndarray, sigmas: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    if not len(x):
        return np.zeros(0, np.uint64)
    offsets = sigmas[:, None] * _PATCH_STEP * (np.arange(_PATCH, dtype=np.float32) - (_PATCH - 1) / 2)
    left, top, right, bottom = boxes.T[..., None]
    columns = (x[:, None] + offsets).clip(left, right)
    rows = (y[:, None] + offsets).clip(top, bottom)
    patches = cv2.remap(sheet, np.tile(columns, _PATCH), rows.repeat(_PATCH, 1), cv2.INTER_LINEAR)
    return _packed(patches @ _BASIS > 0)
