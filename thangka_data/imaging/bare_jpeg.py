"""The size of a JPEG that has no metadata. Opening it with Pillow takes a fifth of the time to read a painting."""

import struct

from thangka_data.imaging.images import ImageInfo, ImageSource, probe
from thangka_data.imaging.limits import MAX_PIXELS
from thangka_data.utils.files import open_regular

_HEADER_BYTES = 2048
_FRAMES = (0xFFC0, 0xFFC1, 0xFFC2)  # baseline, extended and progressive
_HARMLESS = (0xFFE0, 0xFFDB, 0xFFC4, 0xFFDD, 0xFFFE)  # JFIF, quantisation and Huffman tables, restarts, a comment
_SCAN = 0xFFDA
_SEGMENT = struct.Struct(">HHBHHB")  # marker and length; in a frame, then bits, height, width and channels


def probe_quickly(source: ImageSource) -> ImageInfo:
    """The same as `probe`."""
    if isinstance(source, bytes):
        return _bare_info(source) or probe(source)
    with open_regular(source) as file:
        return _bare_info(file.read(_HEADER_BYTES)) or probe(source)


def _bare_info(start: bytes) -> ImageInfo | None:
    position, info = 2, None
    while start.startswith(b"\xff\xd8") and position + _SEGMENT.size <= min(len(start), _HEADER_BYTES):
        marker, length, bits, height, width, channels = _SEGMENT.unpack_from(start, position)
        if marker == _SCAN:
            return info
        if marker in _FRAMES and bits == 8 and channels in (1, 3) and 0 < width * height <= MAX_PIXELS:
            info = ImageInfo((width, height), orientation=1, jpeg=True, plain=True)
        elif marker not in _HARMLESS:
            break
        position += 2 + length
    return None
