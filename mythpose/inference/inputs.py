"""The forms in which a `Predictor` takes an image."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PIL import Image

from thangka_data.errors import ThangkaError, refusal
from thangka_data.imaging.images import Decoded, probe, read_reduced, size_of, to_rgb
from thangka_data.utils.files import StrPath

ImageLike = StrPath | np.ndarray | Image.Image | Decoded


def decode_input(image: ImageLike, least_side: float) -> Decoded:
    if isinstance(image, Decoded):
        return image
    if isinstance(image, str | os.PathLike):
        with _naming(image):
            return read_reduced(image, least_side)
    pixels = _upright(image) if isinstance(image, Image.Image) else image
    if not isinstance(pixels, np.ndarray):
        raise ThangkaError(f"an image must be a path, an array or a PIL image, not {type(image).__name__}")
    if pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.dtype != np.uint8 or not pixels.size:
        raise ThangkaError(f"an image must be (H, W, 3) RGB bytes, not {pixels.shape} {pixels.dtype}")
    return Decoded(pixels, 1, size_of(pixels))


def _upright(image: Image.Image) -> np.ndarray:
    if not image.width * image.height:
        raise ThangkaError("the image has no pixels")
    try:
        return to_rgb(image)
    except (OSError, ValueError, SyntaxError) as cause:  # Pillow reads its file only now
        raise ThangkaError(f"the image is closed, truncated or damaged ({cause}); open another") from None


def input_size(image: ImageLike) -> tuple[int, int]:
    """Without decoding. It serves only to sort images, so a PIL image's orientation does not matter."""
    if isinstance(image, str | os.PathLike):
        with _naming(image):
            return probe(image).size_wh
    if isinstance(image, Image.Image):
        return max(1, image.width), max(1, image.height)
    return decode_input(image, 0).full_wh


@contextmanager
def _naming(path: StrPath) -> Iterator[None]:
    try:
        yield
    except (ThangkaError, OSError) as cause:
        raise ThangkaError(f"{path}: {refusal(cause).message}") from None
    except ValueError as cause:  # a name that no file can have
        raise ThangkaError(f"{path!r}: {cause}") from None
