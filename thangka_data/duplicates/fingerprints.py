"""Telling whether two images show one painting, from small thumbnails.

A thumbnail holds the strength of edges, not brightness: lines stay where they are when colours change.
"""

from itertools import product

import cv2
import numpy as np

FINGERPRINT_VERSION = 0  # those of different versions cannot be compared
LEAST_SIDE = 128  # decode at least this large
SIDE = 64
_FREQUENCIES = 8
_INSETS = (0.02, 0.08, 0.14, 0.20)
_SPANS = [(start, 1 - end) for start, end in product(_INSETS, _INSETS)]
_MIDDLE_SPAN = _SPANS.index((0.08, 1 - 0.08))
MIDDLE_WINDOW = _MIDDLE_SPAN * (len(_SPANS) + 1)
WINDOWS = len(_SPANS) ** 2
_PLAINLY_ALIKE, _ALIKE, _WORTH_ALIGNING = 0.8, 0.6, 0.25  # correlations
_BORDER = 6


def _basis() -> np.ndarray:
    """(spans × frequencies, SIDE): the first cosines over each span."""
    places = (np.arange(SIDE) + 0.5) / SIDE
    rows = []
    for (start, end), frequency in product(_SPANS, range(1, _FREQUENCIES + 1)):
        inside = np.clip(np.minimum(places - start, end - places) * SIDE + 0.5, 0, 1)
        row = inside * np.cos(np.pi * frequency * (places - start) / (end - start))
        rows.append(row - inside * row.sum() / inside.sum())
    return np.array(rows, np.float32)


_BASIS = _basis()


def thumbnail(pixels: np.ndarray) -> bytes:
    while min(pixels.shape[:2]) >= 4 * SIDE:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    small = cv2.GaussianBlur(cv2.resize(pixels, (2 * SIDE, 2 * SIDE)), (5, 5), 1.0)
    red, green, blue, grey = (
        cv2.morphologyEx(channel, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        for channel in (*cv2.split(small), cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))
    )
    # The strongest channel survives a change of hue, and brightness survives the loss of colour.
    edges = cv2.resize(cv2.addWeighted(cv2.max(cv2.max(red, green), blue), 0.3, grey, 0.7, 0), (SIDE, SIDE))
    return bytes(cv2.convertScaleAbs(cv2.sqrt(edges.astype(np.float32)), alpha=16).tobytes())


fingerprint = thumbnail


def _as_image(thumb: bytes) -> np.ndarray:
    return np.frombuffer(thumb, np.uint8).reshape(SIDE, SIDE).astype(np.float32)


def window_codes(thumb: bytes) -> np.ndarray:
    """(WINDOWS,) 64-bit codes: the signs of the cosine transform of each crop. A cropped copy matches one of them."""
    signs = (_BASIS @ _as_image(thumb) @ _BASIS.T > 0).reshape(len(_SPANS), _FREQUENCIES, -1)
    return np.ascontiguousarray(np.packbits(signs, axis=2).transpose(0, 2, 1)).view(np.uint64).ravel()


def _detail(thumb: bytes) -> np.ndarray:
    """Paintings of one deity follow one grid, so only the finer pattern can tell them apart."""
    image = _as_image(thumb)
    return image - cv2.GaussianBlur(image, (0, 0), 2.5)


def same_painting(first: bytes, second: bytes, window: int) -> bool:
    """Whether the middle window of `first` is roughly that `window` of `second`, and all else then lines up."""
    start, end = _SPANS[_MIDDLE_SPAN]
    warp = np.zeros((2, 3), np.float32)
    for axis, (low, high) in enumerate((_SPANS[window % len(_SPANS)], _SPANS[window // len(_SPANS)])):
        warp[axis, axis] = scale = (high - low) / (end - start)
        warp[axis, 2] = (low - start * scale) * SIDE + (scale - 1) / 2
    a, b = _detail(first), _detail(second)
    if min(cv2.norm(a), cv2.norm(b)) < SIDE:  # blank
        return False
    inner = (slice(_BORDER, -_BORDER),) * 2
    moved = cv2.warpAffine(b, warp, (SIDE, SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    if cv2.computeECC(cv2.blur(a[inner], (5, 5)), cv2.blur(moved[inner], (5, 5))) < _WORTH_ALIGNING:
        return False
    if cv2.computeECC(a[inner], moved[inner]) > _PLAINLY_ALIKE:
        return True
    warp[:, 2] += warp[:, :2].sum(1) * _BORDER
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.002)
    try:
        for blur in (9, 1):  # blurred first, to come within reach of the fine pattern
            score, warp = cv2.findTransformECC(a[inner], b, warp, cv2.MOTION_AFFINE, criteria, None, blur)  # type: ignore
            if score < _ALIKE:
                return False
    except cv2.error:  # it does not converge on unrelated images
        return False
    return True
