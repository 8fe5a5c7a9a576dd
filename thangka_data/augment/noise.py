"""Smooth random fields."""

import cv2
import numpy as np


def smooth_noise(
    rng: np.random.Generator, size_wh: tuple[int, int], cells: float, octaves: int = 1, roughness: float = 0.6
) -> np.ndarray:
    """(H, W) float32 with mean 0 and spread about 1, in blotches of which `cells` span the longer side.

    Each further octave adds blotches of half the size, and `roughness` times the height.
    """
    field: np.ndarray = np.zeros((2, 2), np.float32)
    weights = roughness ** np.arange(octaves)
    for octave, weight in enumerate((weights / np.linalg.norm(weights)).tolist()):
        width, height = (max(2, round(cells * 2**octave * side / max(size_wh))) for side in size_wh)
        field = cv2.resize(field, (width, height), interpolation=cv2.INTER_CUBIC)
        field += weight * rng.standard_normal((height, width), np.float32)
    return cv2.resize(field, size_wh, interpolation=cv2.INTER_CUBIC)
