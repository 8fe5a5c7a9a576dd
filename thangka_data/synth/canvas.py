"""Flat colour inside ink outlines, and an instance mask: whose skin is on top at each pixel.

Points are complex numbers, x + yj.
"""

import copy
from typing import Self

import cv2
import numpy as np

from textures.brush import Colour, disc
from textures.library import PIGMENTS

INK, GOLD, WHITE = PIGMENTS["soot"], PIGMENTS["gold"], PIGMENTS["chalk"]
COVERING = 0  # in the instance mask: cloth and ornaments
ROUND = disc(1)
_BRIGHT = [*PIGMENTS.values(), (40, 90, 190), (60, 160, 110), (240, 130, 30), (230, 110, 150), (110, 180, 220)]


def mix(first: Colour, second: Colour, share: float) -> Colour:
    red, green, blue = (round(a + share * (b - a)) for a, b in zip(first, second))
    return red, green, blue


def pigment(rng: np.random.Generator, choices: list[Colour] = _BRIGHT) -> Colour:
    """No two batches of paint are alike."""
    base = choices[rng.integers(len(choices))]
    red, green, blue = (base + rng.normal(0, 10, 3)).clip(0, 255).astype(int).tolist()
    return red, green, blue


def smooth(corners: np.ndarray) -> np.ndarray:
    """Round off a closed outline by cutting its corners twice."""
    for _ in range(2):
        following = np.append(corners[1:], corners[0])
        corners = np.stack([0.75 * corners + 0.25 * following, 0.25 * corners + 0.75 * following], 1).ravel()
    return corners


def taper(start: complex, end: complex, first_radius: float, last_radius: float) -> np.ndarray:
    """The outline of a bone with round ends."""
    heading = (end - start) / (abs(end - start) or 1)
    half = np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 7))
    return np.concatenate([start - first_radius * heading * half, end + last_radius * heading * half])


class Canvas:
    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.instance_mask = np.zeros(pixels.shape[:2], np.uint8)
        self.origin = 0j
        self.scale = 1 + 0j
        self.ink = INK

    def view(self, origin: complex, scale: complex) -> Self:
        """The same canvas, with another origin and unit. A complex unit also turns."""
        view = copy.copy(self)
        view.origin = self.origin + self.scale * origin
        view.scale = self.scale * scale
        return view

    def _fixed_point(self, points: np.ndarray) -> np.ndarray:
        """In eighths of a pixel, from the first pixel's centre, as OpenCV draws with a shift of 3."""
        places = (points * self.scale + (self.origin - 0.5 - 0.5j)) * 8
        return places.view(float).reshape(*points.shape, 2).astype(np.int32)

    def fill(self, points: np.ndarray, colour: Colour, outline: bool = True, instance: int | None = None) -> None:
        """`points` is one outline, or a row for each of several that do not overlap."""
        shapes = list(self._fixed_point(np.atleast_2d(points)))
        cv2.fillPoly(self.pixels, shapes, colour, cv2.LINE_8 if outline else cv2.LINE_AA, 3)
        if outline:
            cv2.polylines(self.pixels, shapes, True, mix(colour, self.ink, 0.7), 1, cv2.LINE_AA, 3)
        if instance is not None:
            cv2.fillPoly(self.instance_mask, shapes, (instance,), cv2.LINE_8, 3)

    def shaded(self, points: np.ndarray, colour: Colour, inner: Colour, instance: int | None = None) -> None:
        """Painters grade a shape in steps, from its edge to its middle."""
        self.fill(points, colour, instance=instance)
        middles = points.mean(-1, keepdims=True)
        for size in (0.8, 0.55):
            self.fill(middles + size * (points - middles), mix(colour, inner, (1 - size) * 2), outline=False)

    def stroke(self, points: np.ndarray, colour: Colour, width: float = 0) -> None:
        thickness = max(1, round(width * abs(self.scale)))
        lines = list(self._fixed_point(np.atleast_2d(points)))
        cv2.polylines(self.pixels, lines, False, colour, thickness, cv2.LINE_AA, 3)

    def clothe(self, points: np.ndarray, tile: np.ndarray, hem: Colour) -> None:
        shape = self._fixed_point(points)
        low, high = (shape.min(0) // 8).clip(0), (shape.max(0) // 8 + 1).clip(0)
        window = self.pixels[low[1] : high[1], low[0] : high[0]]
        if window.size:
            mask = cv2.fillPoly(np.zeros(window.shape[:2], np.uint8), [shape - 8 * low], (1,), cv2.LINE_8, 3)
            repeats = (window.shape[0] // len(tile) + 1, window.shape[1] // len(tile) + 1, 1)
            cv2.copyTo(np.tile(tile, repeats)[: window.shape[0], : window.shape[1]], mask, window)
            cv2.fillPoly(self.instance_mask, [shape], (COVERING,), cv2.LINE_8, 3)
            cv2.polylines(self.pixels, [shape], True, hem, 1, cv2.LINE_AA, 3)
