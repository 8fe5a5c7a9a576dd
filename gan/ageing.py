"""Ageing a painting of any size with a trained generator: its colour field is applied by a compiled loop."""

import cv2
import numpy as np
import torch

from gan.networks import GRAIN_SIDE, Generator, grain, to_unit_range
from gan.strength import strength_map
from gan.styles import toned
from thangka_data.imaging.images import resize, size_of
from thangka_data.utils.compiling import compiled


def age(generator: Generator, pixels: np.ndarray, seed: int, strength: float | None = 1.0) -> np.ndarray:
    """The aged painting. The seed picks a style, and varies the `strength` overall and from place to place.

    Without a strength, the result is the network's own.
    """
    small = resize(pixels, generator.field_size(size_of(pixels)))
    device = next(generator.parameters()).device
    with torch.inference_mode():
        image = to_unit_range(torch.from_numpy(small[None]).to(device))
        noise = generator.noise(image, torch.Generator(device).manual_seed(seed))
        style = generator.style(seed)
        field = generator.field(image, style, *noise)
        if strength is not None:
            field = toned(field, image, style)
    matrices = field[0].contiguous().cpu().numpy()
    if strength is not None:
        matrices = matrices * strength_map(seed, size_of(small), strength)
    widened = cv2.resize(matrices.reshape(-1, small.shape[1]), (pixels.shape[1], len(matrices) * len(small)))
    return _recolour(np.ascontiguousarray(pixels), widened.reshape(len(matrices), len(small), -1), grain())


@compiled(fastmath=True)
def _recolour(pixels: np.ndarray, field: np.ndarray, specks: np.ndarray) -> np.ndarray:
    """Apply a (15, h, W) colour field to (H, W, 3) bytes, interpolating its rows on the way."""
    height, width, _ = pixels.shape
    out, rows, half = np.empty_like(pixels), field.shape[1], np.float32(127.5)
    inputs, total = np.full((5, width), half), np.empty((3, width), np.float32)
    for y in range(height):
        place = min(max((y + 0.5) * rows / height - 0.5, 0), rows - 1)
        top = int(place)
        bottom, down = min(top + 1, rows - 1), np.float32(place - top)
        for x in range(width):
            for c in range(3):
                inputs[c, x] = pixels[y, x, c] - half
            inputs[3, x] = half * specks[y % GRAIN_SIDE, x % GRAIN_SIDE]
        for c in range(3):
            for x in range(width):
                total[c, x] = inputs[c, x] + np.float32(128)
            for k in range(5):
                above, below = field[5 * c + k, top], field[5 * c + k, bottom]
                for x in range(width):
                    total[c, x] += (above[x] + down * (below[x] - above[x])) * inputs[k, x]
        for x in range(width):
            for c in range(3):
                out[y, x, c] = min(max(total[c, x], np.float32(0)), np.float32(255))
    return out
