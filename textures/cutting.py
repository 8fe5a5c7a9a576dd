"""Making textures from paintings and photographs of cloth."""

import cv2
import numpy as np

LEAST_SIDE = 24
_MASK_SIDE = 512


def largest_square(pixels: np.ndarray, outline: np.ndarray) -> np.ndarray | None:
    """The largest square of the image inside the (N, 2) polygon, unless that is too small to show a pattern."""
    size = np.array(pixels.shape[1::-1])
    low, high = outline.min(0).clip(0, size), outline.max(0).clip(0, size)
    step = max(1.0, (high - low).max() / _MASK_SIDE)
    mask = np.zeros(((high - low) / step).astype(int)[::-1] + 1, np.uint8)
    cv2.fillPoly(mask, [((outline - low) / step).astype(np.int32)], (1,))
    distances = cv2.distanceTransform(np.pad(mask, 1), cv2.DIST_C, 3)[1:-1, 1:-1]
    _, radius, _, centre = cv2.minMaxLoc(distances)
    half = int((radius - 2) * step)
    x, y = (low + np.multiply(centre, step)).astype(int)
    return pixels[y - half : y + half, x - half : x + half] if 2 * half >= LEAST_SIDE else None


def mirrored(pixels: np.ndarray) -> np.ndarray:
    """Any picture is seamless beside its mirror images."""
    return np.pad(pixels, ((0, pixels.shape[0]), (0, pixels.shape[1]), (0, 0)), "symmetric")
