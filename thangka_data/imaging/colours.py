"""Pixels of any depth, mode and colour profile, brought to 8-bit sRGB."""

import io
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

if TYPE_CHECKING:
    from PIL.ImageCms import ImageCmsTransform

_BAND_PIXELS = 4_000_000  # a scan is converted band by band, so that it is held only twice
_USUAL_WHITES = (1, 255, 1023, 4095, 16383, 65535)
_PROFILE_MODES = {"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}  # the others' profiles are RGB
_SRGB_TOLERANCE = 2  # makers' sRGB profiles differ by rounding


def to_rgb(image: Image.Image, profile: bytes | None) -> np.ndarray:
    """(H, W, 3) bytes from any of Pillow's modes. Transparency becomes white."""
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        image = Image.fromarray(to_bytes(np.asarray(image)))
    mode = _PROFILE_MODES.get(image.mode, "RGB")
    transform = None if image.mode == "LAB" else srgb_transform(profile, mode)
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    for rows in _bands(pixels):
        band = image if len(pixels[rows]) == image.height else image.crop((0, rows.start, image.width, rows.stop))
        if band.has_transparency_data:
            band = Image.alpha_composite(Image.new("RGBA", band.size, "white"), band.convert("RGBA"))
        if transform:
            band = transform.apply(band.convert(mode))
        pixels[rows] = np.asarray(band if band.mode == "RGB" else band.convert("RGB"))
    return pixels


@lru_cache(maxsize=16)
def srgb_transform(profile: bytes | None, mode: str) -> "ImageCmsTransform | None":
    """None if it would change nothing. Like viewers, we pass over a profile that is damaged, or is for another mode."""
    if not profile:
        return None
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    chart = Image.fromarray(np.array([list(product(range(0, 256, 51), repeat=3))], np.uint8)).convert(mode)
    change = np.asarray(transform.apply(chart), int) - np.asarray(chart.convert("RGB"))
    return transform if np.abs(change).max() > _SRGB_TOLERANCE else None


def to_bytes(values: np.ndarray) -> np.ndarray:
    """From (H, W) or (H, W, C) samples of more than 8 bits."""
    black, white = _black_and_white(values)
    result = np.empty(values.shape, np.uint8)
    for rows in _bands(values):
        scaled = np.subtract(values[rows].clip(black, white), black, dtype=float) * (255 / (white - black))
        result[rows] = np.nan_to_num(scaled, copy=False).round()
    return result


def _black_and_white(values: np.ndarray) -> tuple[float, float]:
    """Scanners store 10 to 14 bits in 16, and floats on any scale, and their files do not say so.

    Grey that does not fill its type is stretched to its range, as in Labelme. Colours would suffer from that.
    """
    finite = np.isfinite(values) if values.dtype.kind == "f" else True
    if not np.any(finite):
        return 0, 1
    low = float(values.min(where=finite, initial=values.max(where=finite, initial=0)))
    high = float(values.max(where=finite, initial=low))
    white = next((white for white in _USUAL_WHITES if white / 4 < high <= white), high)
    fills_its_type = low >= 0 and white == (1 if values.dtype.kind == "f" else 65535)
    if high > low and (high <= 0 or (values.ndim == 2 and not fills_its_type)):
        return low, high
    return 0, white if white > 0 else 1


def _bands(values: np.ndarray) -> Iterator[slice]:
    height, width = values.shape[:2]
    rows = max(1, _BAND_PIXELS // width)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))
