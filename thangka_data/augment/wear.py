"""The damage that recolouring cannot make: creases, cracks, flaked paint, water marks and soot. Nothing moves."""

from dataclasses import dataclass

import cv2
import numpy as np

from thangka_data.augment.noise import smooth_noise
from thangka_data.imaging.images import fitted_size, size_of

_STAIN_SIDE, _FLAKE_SIDE = 400, 900  # the longer sides at which these are designed
_GROUND, _CLOTH = (206, 190, 158), (158, 132, 98)  # chalk and glue; the cotton under it
_LAYERS = ((128, _GROUND, 5), (150, _CLOTH, 16))  # the depth at which each shows, and the strength of its weave
_BAND = 96  # rows that are worked on at once, while they are in the cache
_WATER, _SOOT = np.array([(0.65, 0.95, 1.4), (1.0, 1.15, 1.4)], np.float32)  # how much of each colour they absorb


@dataclass(frozen=True)
class Wear:
    """Each kind from 0, none, to 1, severe."""

    creases: float
    cracks: float
    flaking: float
    water: float
    soot: float
    seed: int


def choose_wear(rng: np.random.Generator) -> Wear:
    severity = rng.uniform(0.35, 1)
    creases, cracks, flaking, water, soot = (severity * rng.uniform(0.15, 1, 5)).round(3).tolist()
    return Wear(creases, cracks, flaking, water, soot, int(rng.integers(2**31)))


def apply_wear(pixels: np.ndarray, wear: Wear) -> np.ndarray:
    rng = np.random.default_rng(wear.seed)
    size = size_of(pixels)
    creases = _creases(rng, wear.creases)
    worn = pixels.copy()
    _draw_lines(worn, [creases + np.array([0, 0.0012]), _cracks(rng, wear.cracks)], (40, 28, 20), 0.4)
    _draw_lines(worn, [creases], _GROUND, 0.45)
    flakes = _flaking_depths(rng, fitted_size(size, min(_FLAKE_SIDE, max(size))), creases, wear.flaking)
    layers = [(depth, _underlayer(rng, colour, weave, size[0])) for depth, colour, weave in _LAYERS]
    stains = _stains(rng, fitted_size(size, min(_STAIN_SIDE, max(size) // 2 + 2)), wear)
    depths = cv2.resize(flakes, size)
    stains = cv2.resize(stains, size)
    for top in range(0, size[1], _BAND):
        band = worn[top : top + _BAND]
        band_depths = depths[top : top + _BAND]
        for depth, layer in layers:
            cv2.copyTo(layer[: len(band)], (band_depths > depth).view(np.uint8), band)
        cv2.multiply(band, stains[top : top + _BAND], band, scale=1 / 255)
    return worn


def _underlayer(rng: np.random.Generator, colour: tuple[int, ...], weave: float, width: int) -> np.ndarray:
    """One band of what lies under the paint."""
    is_thread = np.arange(48) % 3 == 0
    threads = np.add.outer(is_thread, is_thread) - 0.5 + rng.normal(0, 0.4, (48, 48))
    patch = (np.array(colour) - weave * threads[..., None]).astype(np.uint8)
    return np.tile(patch, (_BAND // 48, width // 48 + 1, 1))[:, :width]


def _creases(rng: np.random.Generator, amount: float) -> np.ndarray:
    """(lines, points, 2), in shares of the width and height. Rolling up a scroll breaks the paint in level lines."""
    shape = round(45 * amount), 1
    xs = rng.uniform(-0.3, 0.8, shape) + rng.uniform(0.15, 1, shape) * np.linspace(0, 1, 60)
    return np.stack([xs, rng.random(shape) + rng.normal(0, 0.0005, xs.shape).cumsum(1)], 2)


def _cracks(rng: np.random.Generator, amount: float) -> np.ndarray:
    """Short crooked walks, mostly along the threads of the cloth, that gather in patches."""
    count = round(700 * amount)
    starts = rng.random((9, 2))[rng.integers(9, size=count)] + rng.normal(0, 0.09, (count, 2))
    headings = np.pi / 2 * rng.integers(4, size=(count, 1)) + rng.normal(0, 0.55, (count, 10))
    steps = np.stack([np.cos(headings), np.sin(headings)], 2) * rng.uniform(0.001, 0.005, (count, 1, 1))
    return starts[:, None] + steps.cumsum(1)


def _draw_lines(pixels: np.ndarray, lines: list[np.ndarray], colour: tuple[int, ...], opacity: float) -> None:
    inked = pixels.copy()
    width = max(1, round(max(pixels.shape) / 1200))
    points = [part for group in lines for part in (group * size_of(pixels) * 4).astype(np.int32)]
    cv2.polylines(inked, points, False, colour, width, cv2.LINE_AA, 2)
    cv2.addWeighted(inked, opacity, pixels, 1 - opacity, 0, pixels)


def _flaking_depths(
    rng: np.random.Generator, size_wh: tuple[int, int], creases: np.ndarray, amount: float
) -> np.ndarray:
    """Bytes that pass 128 where paint has come off: in patches, along creases, and at the edges."""
    weakness = np.zeros(size_wh[::-1], np.float32)
    scale = max(size_wh) / _FLAKE_SIDE
    cv2.polylines(weakness, list((creases * size_wh).astype(np.int32)), False, (1.5,), max(1, round(2 * scale)))
    cv2.rectangle(weakness, (0, 0), size_wh, (1.0,), max(1, round(16 * scale)))
    field = cv2.blur(weakness, (3, 3)) + 0.55 * smooth_noise(rng, size_wh, 5, 2)
    field += 0.7 * smooth_noise(rng, size_wh, 40, 2) + 0.5 * smooth_noise(rng, size_wh, 220)
    threshold = float(np.quantile(field[::5, ::5], 1 - 0.07 * amount**1.5))
    return cv2.addWeighted(field, 36, field, 0, 128 - 36 * threshold, dtype=cv2.CV_8U)


def _stains(rng: np.random.Generator, size_wh: tuple[int, int], wear: Wear) -> np.ndarray:
    """How much of each colour gets through the dirt, in bytes."""
    width, height = size_wh
    down = np.linspace(0, 1, height, dtype=np.float32)[:, None]
    # Water runs down from the top in tongues and soaks up from below, and leaves its dirt where it stops.
    runs = cv2.resize(smooth_noise(rng, (width, 4), 14, 3), size_wh) * 0.22 + 0.5 * wear.water - 0.12 - down
    soaked = down - 1.12 + 0.45 * wear.water + 0.07 * smooth_noise(rng, size_wh, 4, 4)
    wet = np.maximum(runs + 0.012 * smooth_noise(rng, size_wh, 30, 2), soaked)
    water = (wet > 0) * (0.14 + 0.4 * np.exp(-np.abs(wet) / 0.018)) * min(1.0, 0.4 + wear.water)
    soot = wear.soot * (0.55 - 0.35 * down + 0.14 * smooth_noise(rng, size_wh, 3, 5)).clip(0, 1)
    dirt = cv2.transform(cv2.merge([water.astype(np.float32), soot]), -np.stack([_WATER, _SOOT], 1))
    return cv2.convertScaleAbs(cv2.exp(dirt), alpha=255)
