"""The paper's eight classic techniques (§4.1).

Crop, flip, rotation, Mosaic and CutMix are all one thing: a picture is placed in a window of the canvas by one
affine map, which moves its pixels and its labels alike. Grayscale and colour jitter are one colour matrix.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from thangka_data.core.annotation import Annotation, contains, merge
from thangka_data.core.geometry import transformed
from thangka_data.core.schema import Schema
from thangka_data.imaging.images import resize, size_of
from thangka_data.imaging.masking import GREY

LEAST_SHARE_IN_VIEW = 0.3  # of a limb's box
MOST_PLACEMENTS = 4  # in one image
_WHOLE = (0.0, 0.0, 1.0, 1.0)
_TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])
_FROM_YIQ = np.linalg.inv(_TO_YIQ)

Picture = tuple[np.ndarray, Annotation]


@dataclass(frozen=True)
class ClassicSettings:
    """Probabilities, then ranges."""

    grayscale: float = 0.1
    jitter: float = 0.8
    mosaic: float = 0.2
    cutmix: float = 0.15
    flip: float = 0.5
    blur: float = 0.15
    rotation: float = 0.5
    zoom: tuple[float, float] = (1.0, 1.4)  # above 1 it crops
    shift: float = 0.0  # in the picture's sides, beyond what the crop allows
    stretch: float = 0.0  # of width against height
    degrees: float = 15.0
    hue: float = 0.05  # in turns


@dataclass(frozen=True)
class Placement:
    source: int
    window: tuple[float, float, float, float] = _WHOLE  # in shares of the canvas
    zoom: float = 1.0  # at 1 the picture just fits the canvas
    focus: tuple[float, float] = (0.5, 0.5)  # the point, in shares of the picture, that lands in the window's middle
    stretch: float = 1.0
    degrees: float = 0.0
    flip: bool = False


@dataclass(frozen=True)
class Classic:
    tiles: tuple[Placement, ...]  # one, or four for Mosaic; the first is the image itself
    patch: Placement | None = None  # CutMix
    brightness: float = 1.0
    contrast: float = 1.0
    saturation: float = 1.0  # 0 is grayscale
    hue: float = 0.0
    blur: float = 0.0  # sigma, in shares of the longer side

    @property
    def placements(self) -> tuple[Placement, ...]:
        return (*self.tiles, self.patch) if self.patch else self.tiles


def choose_classic(source: int, count: int, settings: ClassicSettings, rng: np.random.Generator) -> Classic:
    """For the picture `source` of `count`."""

    def placement(index: int, window: tuple[float, float, float, float], scale: float) -> Placement:
        zoom = scale * math.exp(rng.uniform(*np.log(settings.zoom)))
        slack = (
            np.abs(0.5 - np.subtract(window[2:], window[:2]) / zoom / 2) * (0.6 if scale < 1 else 1) + settings.shift
        )
        x, y = (0.5 + slack * rng.uniform(-1, 1, 2)).tolist()
        degrees = rng.uniform(-1, 1) * settings.degrees * (rng.random() < settings.rotation)
        stretch = math.exp(rng.uniform(-1, 1) * settings.stretch)
        return Placement(index, window, zoom, (x, y), stretch, degrees, rng.random() < settings.flip)

    def other() -> int:
        return (source + int(rng.integers(1, max(2, count)))) % count

    choice = Classic((placement(source, _WHOLE, 1),))
    mixing = rng.random()
    if mixing < settings.mosaic:
        x, y = rng.uniform(0.4, 0.6, 2).tolist()
        windows = [(0.0, 0.0, x, y), (x, 0.0, 1.0, y), (0.0, y, x, 1.0), (x, y, 1.0, 1.0)]
        sources = [source, other(), other(), other()]
        choice = Classic(tuple(placement(i, windows[w], 0.55) for i, w in zip(sources, rng.permutation(4))))
    elif mixing < settings.mosaic + settings.cutmix:
        width, height = rng.uniform(0.25, 0.45, 2).tolist()
        x, y = rng.uniform(0, 1 - width), rng.uniform(0, 1 - height)
        choice = replace(choice, patch=placement(other(), (x, y, x + width, y + height), 0.5))
    if rng.random() < settings.jitter:
        brightness, contrast, saturation, hue = rng.uniform(-1, 1, 4).tolist()
        choice = Classic(choice.tiles, choice.patch, 1 + 0.3 * brightness, 1 + 0.3 * contrast, 1 + 0.5 * saturation)
        choice = replace(choice, hue=hue * settings.hue)
    if rng.random() < settings.grayscale:
        choice = replace(choice, saturation=0.0)
    return replace(choice, blur=rng.uniform(0.0007, 0.002)) if rng.random() < settings.blur else choice


def pixel_window(placement: Placement, canvas_wh: tuple[int, int]) -> list[int]:
    return [round(share * side) for share, side in zip(placement.window, canvas_wh * 2)]


def placing(placement: Placement, size_wh: tuple[int, int], canvas_wh: tuple[int, int]) -> np.ndarray:
    """The 2×3 map from a picture of this size to the canvas."""
    scale = placement.zoom * min(canvas_wh[0] / size_wh[0], canvas_wh[1] / size_wh[1])
    across, down = scale * placement.stretch * (-1 if placement.flip else 1), scale / placement.stretch
    cos, sin = math.cos(math.radians(placement.degrees)), math.sin(math.radians(placement.degrees))
    linear = np.array([[cos * across, -sin * down], [sin * across, cos * down]])
    middle = np.reshape(pixel_window(placement, canvas_wh), (2, 2)).mean(0)
    return np.column_stack([linear, middle - linear @ np.multiply(placement.focus, size_wh)])


def apply_classic(
    choice: Classic, load: Callable[[Placement], Picture], canvas_wh: tuple[int, int], schema: Schema
) -> Picture:
    canvas = np.empty((canvas_wh[1], canvas_wh[0], 3), np.uint8)
    sources = []
    for placement in choice.placements:
        pixels, labels = load(placement)
        x1, y1, x2, y2 = pixel_window(placement, canvas_wh)
        if x2 > x1 and y2 > y1:
            matrix = placing(placement, labels.size_wh, canvas_wh)
            warp(pixels, matrix - [[0, 0, x1], [0, 0, y1]], canvas[y1:y2, x1:x2])
        sources.append(labels)
    if (choice.brightness, choice.contrast, choice.saturation, choice.hue) != (1, 1, 1, 0):
        cv2.transform(canvas, colour_matrix(choice), canvas)
    if choice.blur:
        sigma = choice.blur * max(canvas_wh)
        cv2.GaussianBlur(canvas, (len(blur_taps(sigma)),) * 2, sigma, canvas)
    return canvas, placed_labels(choice, sources, canvas_wh, schema)


def placed_labels(choice: Classic, sources: list[Annotation], canvas_wh: tuple[int, int], schema: Schema) -> Annotation:
    """The labels of the canvas, from those of each placement's picture."""
    placed = []
    for placement, labels in zip(choice.placements, sources, strict=True):
        moved = transformed(labels, placing(placement, labels.size_wh, canvas_wh), canvas_wh, schema)
        placed.append(moved.clipped(pixel_window(placement, canvas_wh), LEAST_SHARE_IN_VIEW))
    if choice.patch:
        window = np.array(pixel_window(choice.patch, canvas_wh))
        placed[:-1] = [under.hiding(contains(window, under.keypoints)) for under in placed[:-1]]
    return merge(placed) if len(placed) > 1 else placed[0]


def halvings(matrix: np.ndarray) -> int:
    """How often a picture must be halved before this map no longer skips pixels."""
    return max(0, math.ceil(-math.log2(2 * np.abs(matrix[:, :2]).max())))


def blur_taps(sigma: float) -> np.ndarray:
    return cv2.getGaussianKernel(2 * math.ceil(2 * sigma) + 1, sigma)[:, 0]


def warp(pixels: np.ndarray, matrix: np.ndarray, canvas: np.ndarray) -> None:
    """Fill the canvas with the picture, moved by the 2×3 `matrix`."""
    linear, shift = matrix[:, :2], matrix[:, 2]
    if halvings(matrix):  # only the part in view is halved
        corners = ([[0, 0], [0, 1], [1, 0], [1, 1]] * np.array(size_of(canvas)) - shift) @ np.linalg.inv(linear).T
        low = corners.min(0).astype(int).clip(0, np.subtract(size_of(pixels), 1))
        high = np.maximum(corners.max(0).astype(int) + 2, low + 1)
        pixels, shift = pixels[low[1] : high[1], low[0] : high[0]], shift + linear @ low
        while halvings(linear) and min(pixels.shape[:2]) > 1:
            width, height = pixels.shape[1] // 2, pixels.shape[0] // 2
            pixels, linear = resize(pixels[: 2 * height, : 2 * width], (width, height)), 2 * linear
    # OpenCV counts from the centre of the first pixel, and we from its corner.
    centred = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])
    cv2.warpAffine(pixels, centred, size_of(canvas), canvas, borderValue=(GREY,) * 3)


def colour_matrix(choice: Classic) -> np.ndarray:
    cos, sin = (choice.saturation * wave(2 * math.pi * choice.hue) for wave in (math.cos, math.sin))
    mixing = _FROM_YIQ @ np.array([[1, 0, 0], [0, cos, -sin], [0, sin, cos]]) @ _TO_YIQ
    return choice.brightness * np.column_stack([choice.contrast * mixing, np.full(3, GREY * (1 - choice.contrast))])
