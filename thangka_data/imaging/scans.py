"""Images of more than 8 bits a sample. Pillow keeps only the top byte of their colours, and scrambles planar TIFFs."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
from PIL import Image

from thangka_data.errors import ThangkaError
from thangka_data.imaging.colours import to_bytes
from thangka_data.imaging.limits import require_within_limit

if TYPE_CHECKING:
    from tifffile import TiffPage

_MOST_CHANNELS = 8


def decode_scan(file: BinaryIO, image_format: str) -> Image.Image:
    """In 8 bits, as stored: neither turned nor brought to sRGB."""
    if image_format == "TIFF":
        with tiff_page(file) as page:
            return _decode_tiff(page)
    import imagecodecs

    file.seek(0)
    decode = imagecodecs.png_decode if image_format == "PNG" else imagecodecs.jpeg2k_decode
    values = np.atleast_3d(decode(file.read()))
    colours = 3 if values.shape[2] >= 3 else 1
    return _image(values, colours, has_alpha=values.shape[2] > colours)


@contextmanager
def tiff_page(file: BinaryIO) -> Iterator["TiffPage"]:
    """The first. Errors come as ValueError."""
    import tifffile

    file.seek(0)
    try:
        with tifffile.TiffFile(file) as tiff:
            page = tiff.pages.first
            require_within_limit((page.imagewidth, page.imagelength))
            if (
                not (page.size and page.imagewidth * page.imagelength)
                or page.imagedepth != 1
                or page.samplesperpixel > _MOST_CHANNELS
            ):
                raise ValueError(f"its shape is {page.shape}")
            yield page
    except (LookupError, TypeError, ArithmeticError) as cause:  # as tifffile meets damaged tags
        raise ValueError(repr(cause)) from None


def _decode_tiff(page: "TiffPage") -> Image.Image:
    from tifffile import EXTRASAMPLE, PHOTOMETRIC

    size = page.parent.filehandle.seek(0, os.SEEK_END)
    ends = [offset + count for offset, count in zip(page.dataoffsets, page.databytecounts)]
    if len(ends) < math.prod(page.chunked) or max(ends) > size:  # tifffile would fill in black
        raise ValueError("some of its pixels are missing")
    values = page.asarray(maxworkers=1)
    values = np.atleast_3d(np.moveaxis(values, 0, -1) if page.axes.startswith("S") else values)
    photometric = PHOTOMETRIC(page.photometric)
    colours = {PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.RGB: 3}.get(photometric)
    if colours and values.dtype.kind in "uif":
        alpha = page.extrasamples[0] if page.extrasamples else None
        has_alpha = alpha in (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
        inverted, premultiplied = photometric == PHOTOMETRIC.MINISWHITE, alpha == EXTRASAMPLE.ASSOCALPHA
        return _image(values, colours, has_alpha, inverted, premultiplied)
    mode = {PHOTOMETRIC.SEPARATED: "CMYK", PHOTOMETRIC.CIELAB: "LAB"}.get(photometric)
    if not mode or page.bitspersample != 16 or values.dtype.kind == "f":
        raise ThangkaError("the TIFF is not grey, RGB, CMYK or Lab; save it as RGB", "bad-image")
    top_bytes = (values[..., : len(mode)] >> 8).astype(np.uint8)
    return Image.frombytes(mode, (page.imagewidth, page.imagelength), top_bytes.tobytes())


def _image(
    values: np.ndarray, colours: int, has_alpha: bool, inverted: bool = False, premultiplied: bool = False
) -> Image.Image:
    """`values` are (H, W, C), with the colours first."""
    pixels = to_bytes(values[..., 0] if colours == 1 else values[..., :colours])
    image = Image.fromarray(255 - pixels if inverted else pixels)
    if not has_alpha:
        return image
    alpha = Image.fromarray(to_bytes(values[..., colours : colours + 1])[..., 0])
    mode = image.mode + ("a" if premultiplied else "A")
    return Image.merge(mode, [*image.split(), alpha]).convert(mode.upper())
