"""The textures that robes are made of: the built-in ones, or a user's folder."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from textures.brush import SIDE
from textures.cutting import mirrored
from textures.library import NAMES, draw_texture
from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.imaging.drawing import contact_sheet
from thangka_data.imaging.images import find_images, read_reduced, resize

_MOST_ON_A_SHEET = 210


def list_textures(folder: Path | None) -> tuple[list[str], list[Finding]]:
    """The names of those that can be used, and a finding for each of the others."""
    if folder is None:
        return NAMES, []
    names, findings = [], []
    _tile.cache_clear()
    _halved.cache_clear()
    for path in find_images(folder):
        name = path.relative_to(folder).as_posix()
        try:
            _tile(folder, name)
            names.append(name)
        except (ThangkaError, OSError) as cause:
            findings.append(refusal(cause, str(path)))
    if not names:
        raise ThangkaError(f"none of the textures can be read; the first: {findings[0]}")
    return names, findings


@lru_cache(256)
def _tile(folder: Path | None, name: str) -> np.ndarray:
    if folder is None:
        return draw_texture(name)
    pixels = read_reduced(folder / name, SIDE).pixels
    side = min(pixels.shape[:2])
    top, left = ((length - side) // 2 for length in pixels.shape[:2])
    return mirrored(resize(pixels[top : top + side, left : left + side], (SIDE // 2, SIDE // 2)))


@lru_cache(256)
def _halved(folder: Path | None, name: str, side: int) -> np.ndarray:
    return _tile(folder, name) if side == SIDE else resize(_halved(folder, name, 2 * side), (side, side))


def cloth(folder: Path | None, name: str, repeat: float) -> np.ndarray:
    """A tile whose side is a power of two, near the `repeat` in pixels at which it will be shown."""
    side = SIDE
    while side > max(8, 1.5 * repeat):
        side //= 2
    return _halved(folder, name, side)


def texture_sheet(folder: Path | None, names: list[str]) -> np.ndarray:
    """Each is shown four times, so that a seam would be seen."""
    return contact_sheet([np.tile(_tile(folder, name), (2, 2, 1)) for name in names[:_MOST_ON_A_SHEET]], 7, SIDE)
