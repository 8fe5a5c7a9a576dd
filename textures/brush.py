"""Drawing on a tile whose edges wrap round, so that whatever is drawn is seamless."""

from itertools import product

import cv2
import numpy as np

SIDE = 256
_SUBPIXEL_BITS = 4
Colour = tuple[int, int, int]


class Tile:
    """Points are complex numbers, x + yj, in shares of the side."""

    def __init__(self, ground: Colour) -> None:
        self.pixels = np.full((SIDE, SIDE, 3), ground, np.uint8)

    def _wrapped(self, points: np.ndarray) -> list[np.ndarray]:
        """The outline in fixed point, once for each repeat of the tile that it touches."""
        xy = np.stack([points.real, points.imag], 1)
        lows, highs = np.floor(xy.min(0) - 0.1).astype(int), np.floor(xy.max(0) + 0.1).astype(int)
        shifts = product(*map(range, lows, highs + 1))
        return [((xy - shift) * (SIDE << _SUBPIXEL_BITS)).astype(np.int32) for shift in shifts]

    def fill(self, points: np.ndarray, colour: Colour, outline: Colour | None = None) -> None:
        for shape in self._wrapped(points):
            cv2.fillPoly(self.pixels, [shape], colour, cv2.LINE_AA, _SUBPIXEL_BITS)
        if outline:
            self.stroke(np.append(points, points[0]), outline)

    def stroke(self, points: np.ndarray, colour: Colour, width: int = 1) -> None:
        cv2.polylines(self.pixels, self._wrapped(points), False, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)


def turn(share: float | np.ndarray) -> np.ndarray:
    """The unit vector at this share of a full turn."""
    return np.exp(2j * np.pi * np.asarray(share))


def disc(radius: float, lobes: int = 0, depth: float = 0.3) -> np.ndarray:
    """A circle, or with `lobes` the outline of a flower."""
    around = np.linspace(0, 1, max(20, 10 * lobes) + 1)
    return radius * turn(around) * (1 - depth * (1 - np.abs(np.cos(np.pi * lobes * around))))


def leaf(length: float, width: float = 0.25) -> np.ndarray:
    """From the origin along x."""
    along = np.linspace(0, 1, 9)
    side = along + 1j * width * np.sin(np.pi * along**0.8)
    return length * np.concatenate([side, side[::-1].conj()])


def spiral(radius: float, turns: float = 1.6) -> np.ndarray:
    """From (radius, 0) inwards."""
    along = np.linspace(0, 1, 36)
    return radius * (1 - 0.85 * along) * turn(turns * along)
