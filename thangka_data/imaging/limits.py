"""How large an image may be: our limit in place of Pillow's, and the memory that is left."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import BinaryIO

import cv2
from PIL import Image

from thangka_data.errors import ThangkaError

MAX_PIXELS = 500_000_000
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF", "JPEG2000", "AVIF")
_GUARD_LOCK = threading.RLock()


@contextmanager
def open_within_limits(file: BinaryIO) -> Iterator[Image.Image]:
    """Pillow's guard is below the size of museum scans, and is one setting for the whole process.

    So it is lifted only while a header is read, and while an image that it would refuse is decoded.
    """
    with _without_pillow_guard() as guard:
        image = Image.open(file, formats=_FORMATS)
    with image:
        require_within_limit(image.size)
        over_guard = guard is not None and image.width * image.height > guard
        with _without_pillow_guard() if over_guard else nullcontext(), within_memory(image.size):
            yield image


def require_within_limit(size_wh: tuple[int, int]) -> None:
    width, height = size_wh
    if width * height > MAX_PIXELS:
        raise ThangkaError(
            f"the image has {width}×{height} pixels, over the limit of {MAX_PIXELS:,}; shrink it", "limit"
        )


@contextmanager
def _without_pillow_guard() -> Iterator[int | None]:
    with _GUARD_LOCK:
        guard = Image.MAX_IMAGE_PIXELS
        Image.MAX_IMAGE_PIXELS = None
        try:
            yield guard
        finally:
            Image.MAX_IMAGE_PIXELS = guard


@contextmanager
def within_memory(size_wh: tuple[int, int]) -> Iterator[None]:
    """Running out of memory while working on an image of this size refuses that image."""
    try:
        yield
    except (MemoryError, cv2.error) as cause:
        if isinstance(cause, cv2.error) and cause.code != cv2.Error.StsNoMem:
            raise
        width, height = size_wh
        raise ThangkaError(
            f"the image has {width}×{height} pixels, too many for the memory that is free; free some, or shrink it",
            "limit",
        ) from None
