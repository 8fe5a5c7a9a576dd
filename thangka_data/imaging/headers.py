"""What an image file says of itself: its size, depth and colour profile, and which way is up.

Up is as Labelme shows it, since labels were drawn that way.
"""

import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, NamedTuple

from PIL import ExifTags, Image

from thangka_data.imaging.limits import open_within_limits, within_memory
from thangka_data.imaging.scans import tiff_page

_TAGS = ExifTags.Base
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_TIFF_MODES_THAT_LABELME_TURNS = ("1", "L", "LA", "P", "PA", "RGB", "RGBA")  # it reads others with tifffile
_INVERSES = {6: 8, 8: 6}  # every other orientation undoes itself
_RAW_EXIF = "Raw profile type exif"  # a PNG text, from ImageMagick
_PNG_TEXTS, _PNG_KEYWORDS = (b"tEXt", b"zTXt", b"iTXt"), (_RAW_EXIF.encode(), b"exif\0", b"XML:com.adobe.xmp")
_JP2_PROFILE_METHODS = (b"\2", b"\3")
_MOST_JP2_HEADER_BYTES = 2**24


class Header(NamedTuple):
    format: str  # as Pillow names it
    stored_wh: tuple[int, int]
    orientation: int  # EXIF, 1 to 8
    turn: int  # the orientation to apply to what is decoded
    profile: bytes | None
    image: Image.Image | None  # for Pillow to decode; None for a scan that it would get wrong
    simple: bool = False  # an 8-bit grey or RGB JPEG or PNG, which no library turns


@contextmanager
def read_header(file: BinaryIO) -> Iterator[Header]:
    with ExitStack() as stack:
        try:
            header = _header_of(stack.enter_context(open_within_limits(file)), file)
        except Image.UnidentifiedImageError:
            file.seek(0)
            if file.read(4) not in _TIFF_STARTS:
                raise
            with tiff_page(file) as page:  # such as RGB in floats
                header = Header("TIFF", (page.imagewidth, page.imagelength), 1, 1, page.iccprofile, None)
            stack.enter_context(within_memory(header.stored_wh))
        yield header


def orientation_of(image: Image.Image) -> int:
    """For an image whose EXIF block has been read. Pillow would also follow XMP alone, and Labelme does not."""
    return _stated_orientation(image) if "exif" in image.info or _RAW_EXIF in image.info else 1


def profile_of(image: Image.Image) -> bytes | None:
    profile = image.info.get("icc_profile")
    return profile if isinstance(profile, bytes) else None


def _stated_orientation(image: Image.Image) -> int:
    # The base class's method: PNG's own would decode every pixel first.
    orientation = Image.Image.getexif(image).get(_TAGS.Orientation, 1)
    return int(orientation) if orientation in range(1, 9) else 1


def _header_of(image: Any, file: BinaryIO) -> Header:
    image_format, profile = "JPEG" if image.format == "MPO" else image.format, profile_of(image)
    if image_format == "TIFF":
        return _tiff_header(image)
    is_deep, simple = False, image_format == "JPEG" and image.mode in ("RGB", "L")
    if image_format == "PNG":
        stored_mode = image.tile[0].args if image.tile else ""
        is_deep, simple = ";16" in stored_mode, stored_mode in ("RGB", "L") and "transparency" not in image.info
        if _has_late_metadata(file):
            image.load()
    elif image_format == "JPEG2000":
        bits, profile = _jp2_depth_and_profile(file)
        is_deep = bits > 8 and image.mode != "CMYK"
    orientation = orientation_of(image)
    if image_format == "AVIF" and (orientation <= 4 or image.width == image.height):
        orientation = 1  # browsers turn it and Labelme does not, so we do only where the labels' size tells which
    simple = simple and _stated_orientation(image) == 1
    return Header(image_format, image.size, orientation, orientation, profile, None if is_deep else image, simple)


def _tiff_header(image: Any) -> Header:
    tags, stated = image.tag_v2, _stated_orientation(image)
    stored_wh = tags[_TAGS.ImageWidth], tags[_TAGS.ImageLength]
    orientation = stated if image.mode in _TIFF_MODES_THAT_LABELME_TURNS else 1
    if max(tags.get(_TAGS.BitsPerSample, (1,))) > 8:
        return Header("TIFF", stored_wh, orientation, orientation, profile_of(image), None)
    turn = 1 if orientation == stated else _INVERSES.get(stated, stated)  # Pillow turns a TIFF as it decodes
    return Header("TIFF", stored_wh, orientation, turn, profile_of(image), image)


def _has_late_metadata(file: BinaryIO) -> bool:
    """Whether a PNG has EXIF or XMP after its pixels, which Pillow finds only by decoding them."""
    position, after_pixels = 8, False
    while file.seek(position) and len(start := file.read(32)) >= 8:
        length, kind = struct.unpack_from(">I4s", start)
        if after_pixels and (kind == b"eXIf" or (kind in _PNG_TEXTS and start.startswith(_PNG_KEYWORDS, 8))):
            return True
        if kind == b"IEND" or not kind.isalpha():
            break
        after_pixels = after_pixels or kind == b"IDAT"
        position += length + 12
    return False


def _jp2_depth_and_profile(file: BinaryIO) -> tuple[int, bytes | None]:
    """Pillow reports neither. A bare codestream has no boxes, and is left to Pillow."""
    bits, profile = 8, None
    file.seek(0)
    while len(start := file.read(8)) == 8:
        length, kind = struct.unpack(">I4s", start)
        if kind == b"jp2c" or not 8 <= length <= _MOST_JP2_HEADER_BYTES:
            break
        if kind == b"ihdr":
            bits = (file.read(length - 8)[10] & 0x7F) + 1
        elif kind == b"colr":
            content = file.read(length - 8)
            profile = profile or (content[3:] if content.startswith(_JP2_PROFILE_METHODS) else None)
        elif kind != b"jp2h":  # that one holds the two others
            file.seek(length - 8, os.SEEK_CUR)
    return bits, profile
