"""Damage that is drawn, not learnt: creases, cracks, rubbed, lost or blackened paint, water marks and soot."""

from dataclasses import dataclass

import cv2
import numpy as np

from thangka_data.augment.noise import smooth_noise
from thangka_data.core.annotation import VISIBLE, Annotation
from thangka_data.imaging.images import fitted_size, resize, size_of

_STAIN_SIDE, _FLAKE_SIDE = 400, 900  # the longer sides at which these are designed
_GROUND, _CLOTH = np.array([(214, 200, 172), (150, 124, 92)])  # chalk and glue; the cotton under it
_OXIDE = np.array([78, 70, 70])  # what it leaves of each colour, in bytes
_LOST = 128  # the depth at which the paint is gone
_LAYERS = ((_LOST, _GROUND, 5), (156, _CLOTH, 16))  # the depth at which each shows, and the strength of its weave
_MOST_SPOTS = 3  # on the figures
_BLACKENING = 0.2  # its chance
_BAND = 96  # rows that are worked on at once, while they are in the cache
_WATER, _SOOT = np.array([(0.65, 0.95, 1.4), (1.0, 1.15, 1.4)], np.float32)  # how much of each colour they absorb


@dataclass(frozen=True)
class Wear:
    """Each kind from 0, none, to 1, severe, times the strength."""

    creases: float
    cracks: float
    flaking: float
    water: float
    soot: float
    rubbing: float
    seed: int
    spots: list[list[float]]  # where loss gathers: x, y and radius, in shares of the width, height and longer side
    blackened: list[float] | None  # a place whose pigment has oxidised, wherever else it was used


def choose_wear(rng: np.random.Generator, strength: float = 1.0, annotation: Annotation | None = None) -> Wear:
    """Half of the spots are on labelled heads and limbs. The others are anywhere, so that loss does not mark a limb."""
    severity = strength * rng.uniform(0.35, 1)
    creases, cracks, flaking, water, soot, rubbing = (severity * rng.uniform(0.15, 1, 6)).round(3).tolist()
    count = rng.integers(1, _MOST_SPOTS + 1)
    centres, radii = rng.uniform(0.15, 0.85, (2 * count, 2)), rng.uniform(0.03, 0.08, 2 * count)
    skin = [0.5, 0.4]
    if annotation:
        boxes = annotation.boxes_xyxy[rng.integers(len(annotation), size=count)]
        sizes = boxes[:, 2:] - boxes[:, :2]
        centres[:count] = (boxes[:, :2] + sizes * rng.uniform(0.1, 0.9, (count, 2))) / annotation.size_wh
        radii[:count] = np.sqrt(sizes.prod(1)) * rng.uniform(0.25, 0.6, count) / max(annotation.size_wh)
        visible = annotation.keypoints[annotation.keypoints[..., 2] == VISIBLE, :2]
        if len(visible):
            skin = (rng.choice(visible) / annotation.size_wh).round(4).tolist()
    spots = np.column_stack([centres, radii]).round(4).tolist()
    blackened = skin if rng.random() < _BLACKENING * strength else None
    return Wear(creases, cracks, flaking, water, soot, rubbing, int(rng.integers(2**31)), spots, blackened)


def apply_wear(pixels: np.ndarray, wear: Wear) -> np.ndarray:
    """Nothing moves."""
    rng = np.random.default_rng(wear.seed)
    size = size_of(pixels)
    design = fitted_size(size, min(_FLAKE_SIDE, max(size)))
    creases = _creases(rng, wear.creases)
    ground_tone = rng.uniform(0.7, 1.1)
    ground = _GROUND * ground_tone
    weakness = _weakness(rng, design, wear.spots)
    if wear.blackened:
        pixels = _blackened(pixels, wear.blackened)
    worn = _rubbed(rng, pixels, weakness, ground, wear.rubbing)
    fineness = min(1.0, 0.3 + max(size) / 1200)  # a line thinner than a pixel is paler instead
    _draw_lines(worn, [creases + np.array([0, 0.0012]), _cracks(rng, wear.cracks)], [40, 28, 20], 0.4 * fineness)
    _draw_lines(worn, [creases], ground.tolist(), 0.45 * fineness)
    depths = cv2.resize(_flaking_depths(weakness, creases, wear.flaking), size)
    layers = [(depth, _underlayer(rng, colour * ground_tone, weave, size[0])) for depth, colour, weave in _LAYERS]
    stains = cv2.resize(_stains(rng, fitted_size(size, min(_STAIN_SIDE, max(size) // 2 + 2)), wear), size)
    for top in range(0, size[1], _BAND):
        band = worn[top : top + _BAND]
        band_depths = depths[top : top + _BAND]
        for depth, layer in layers:
            cv2.copyTo(layer[: len(band)], (band_depths > depth).view(np.uint8), band)
        cv2.multiply(band, stains[top : top + _BAND], band, scale=1 / 255)
    return worn


def _weakness(rng: np.random.Generator, size_wh: tuple[int, int], spots: list[list[float]]) -> np.ndarray:
    """How readily the paint comes off: a rough field of spread about 1, which is higher in the spots."""
    coarse_wh = fitted_size(size_wh, 80)
    xs, ys = ((np.arange(side, dtype=np.float32) + 0.5) / max(coarse_wh) for side in coarse_wh)
    scale_x, scale_y = (side / max(coarse_wh) for side in coarse_wh)
    bumps = [
        np.outer(
            np.exp(-(((ys - y * scale_y) / (radius + 0.01)) ** 2)),
            np.exp(-(((xs - x * scale_x) / (radius + 0.01)) ** 2)),
        )
        for x, y, radius in spots
    ]
    coarse = 2.4 * np.max(bumps, 0) + 0.55 * smooth_noise(rng, coarse_wh, 5, 3)
    return cv2.resize(coarse, size_wh) + 0.85 * smooth_noise(rng, size_wh, 28, 4, roughness=0.8)


def _blackened(pixels: np.ndarray, place: list[float]) -> np.ndarray:
    """Red and white lead turn dark brown, and flesh was often painted with them."""
    size = size_of(pixels)
    small = cv2.medianBlur(resize(pixels, fitted_size(size, min(_FLAKE_SIDE, max(size)))), 3)
    x, y = (np.clip(place, 0, 1) * size_of(small)).astype(int)
    reach = 1 + max(small.shape) // 100
    colour = np.median(small[max(0, y - reach) : y + reach, max(0, x - reach) : x + reach], (0, 1))
    distances = cv2.cvtColor(cv2.absdiff(small, np.append(colour, 0)), cv2.COLOR_RGB2GRAY)
    kept = np.interp(np.arange(256), [16, 34], [0, 1])[:, None] * (255 - _OXIDE) + _OXIDE
    filters = cv2.applyColorMap(distances, kept.astype(np.uint8)[:, None])
    return cv2.multiply(pixels, cv2.resize(filters, size), scale=1 / 255)


def _rubbed(
    rng: np.random.Generator, pixels: np.ndarray, weakness: np.ndarray, ground: np.ndarray, amount: float
) -> np.ndarray:
    """Lines lie on top of the paint and go first. Then the paint thins, and the ground shows through."""
    size = size_of(pixels)
    small = resize(pixels, fitted_size(size, min(max(size) * 0.7, 320) + 1))
    thinned = cv2.transform(cv2.medianBlur(small, 5), np.column_stack([0.65 * np.eye(3), 0.35 * ground]))
    specks = np.tile(smooth_noise(rng, (_BAND, _BAND), 60), np.array(weakness.shape) // _BAND + 1)
    share = amount * (0.5 + 0.6 * weakness + 0.45 * specks[: len(weakness), : weakness.shape[1]])
    shares, rubbed = cv2.resize(cv2.convertScaleAbs(share.clip(0, 1), alpha=255), size), cv2.resize(thinned, size)
    for top in range(0, size[1], _BAND):
        band = slice(top, top + _BAND)
        weights = shares[band].astype(np.float32)
        cv2.blendLinear(rubbed[band], pixels[band], weights, 255 - weights, rubbed[band])
    return rubbed


def _underlayer(rng: np.random.Generator, colour: np.ndarray, weave: float, width: int) -> np.ndarray:
    """One band of what lies under the paint."""
    is_thread = np.arange(48) % 3 == 0
    threads = np.add.outer(is_thread, is_thread) - 0.5 + rng.normal(0, 0.4, (48, 48))
    patch = (colour - weave * threads[..., None]).astype(np.uint8)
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


def _draw_lines(pixels: np.ndarray, lines: list[np.ndarray], colour: list[float], opacity: float) -> None:
    inked = pixels.copy()
    width = max(1, round(max(pixels.shape) / 1200))
    points = [part for group in lines for part in (group * size_of(pixels) * 4).astype(np.int32)]
    cv2.polylines(inked, points, False, colour, width, cv2.LINE_AA, 2)
    cv2.addWeighted(inked, opacity, pixels, 1 - opacity, 0, pixels)


def _flaking_depths(weakness: np.ndarray, creases: np.ndarray, amount: float) -> np.ndarray:
    """Bytes that pass `_LOST` where paint has come off: where it is weak, along creases, and at the edges."""
    size_wh = size_of(weakness)
    strain = np.zeros_like(weakness)
    scale = max(size_wh) / _FLAKE_SIDE
    cv2.polylines(strain, list((creases * size_wh).astype(np.int32)), False, (1.5,), max(1, round(2 * scale)))
    cv2.rectangle(strain, (0, 0), size_wh, (0.6,), max(1, round(16 * scale)))
    field = cv2.blur(strain, (3, 3)) + weakness
    threshold = float(np.quantile(field[::5, ::5], 1 - 0.09 * amount**1.5))
    return cv2.addWeighted(field, 36, field, 0, _LOST - 36 * threshold, dtype=cv2.CV_8U)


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
