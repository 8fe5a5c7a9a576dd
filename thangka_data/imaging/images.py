"""Image files in, upright 8-bit sRGB arrays out, and back."""

import io
import math
import os
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import Image

from thangka_data.errors import ThangkaError
from thangka_data.imaging import colours
from thangka_data.imaging.headers import Header, orientation_of, profile_of, read_header
from thangka_data.imaging.limits import within_memory
from thangka_data.imaging.scans import decode_scan
from thangka_data.utils.files import StrPath, open_regular, walk

_JPEG_2000_SUFFIXES = (".jp2", ".jpx", ".jpf", ".j2k")
IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".tif",
    ".tiff",
    ".bmp",
    ".webp",
    ".gif",
    ".avif",
    *_JPEG_2000_SUFFIXES,
)
JPEG_QUALITY = 92
DECODER_VERSION = 2  # raise it when the same file would now give other pixels
_TURNS = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Despite their names, these flags only reduce: colour is a separate bit.
_REDUCTIONS = {8: cv2.IMREAD_REDUCED_GRAYSCALE_8, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4, 2: cv2.IMREAD_REDUCED_GRAYSCALE_2}

ImageSource = StrPath | bytes


class ImageInfo(NamedTuple):
    size_wh: tuple[int, int]  # upright
    orientation: int  # EXIF, 1 to 8
    jpeg: bool
    plain: bool  # an upright 8-bit sRGB JPEG or PNG that every library reads alike, so it can be copied as it is

    @property
    def stored_wh(self) -> tuple[int, int]:
        return self.size_wh[::-1] if self.orientation > 4 else self.size_wh


class Decoded(NamedTuple):
    pixels: np.ndarray
    factor: int  # each pixel stands for this many each way; the last row and column may stand for fewer
    full_wh: tuple[int, int]

    def fitted(self, side: float) -> np.ndarray:
        """The whole image with its longer side at `side`, in register with labels that are scaled alike."""
        width, height = fitted_size(self.full_wh, side)
        if self.factor == 1:
            return resize(self.pixels, (width, height))
        across, down = width * self.factor / self.full_wh[0], height * self.factor / self.full_wh[1]
        return cv2.resize(self.pixels, None, fx=across, fy=down, interpolation=cv2.INTER_AREA)[:height, :width]

    def reduced(self, least_side: float) -> np.ndarray:
        """Halved as often as leaves `least_side`, much as if it had been decoded so."""
        pixels = self.pixels
        while max(size_of(pixels)) >= 2 * least_side and min(size_of(pixels)) > 1:
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return pixels


@contextmanager
def _opened(source: ImageSource) -> Iterator[tuple[BinaryIO, Header]]:
    with io.BytesIO(source) if isinstance(source, bytes) else open_regular(source) as file:
        try:
            with read_header(file) as header:
                yield file, header
        except Image.UnidentifiedImageError:
            message = "the image is no JPEG, PNG, TIFF, JPEG 2000, AVIF, WebP, BMP or GIF; replace it"
            raise ThangkaError(message, "bad-image") from None
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, IndexError, struct.error) as cause:
            raise ThangkaError(f"the image is truncated or damaged ({cause}); replace it", "bad-image") from None


def _describe(header: Header) -> ImageInfo:
    size_wh = header.stored_wh[::-1] if header.orientation > 4 else header.stored_wh
    plain = header.simple and header.image is not None and not colours.srgb_transform(header.profile, header.image.mode)
    return ImageInfo(size_wh, header.orientation, header.format == "JPEG", plain)


def probe(source: ImageSource) -> ImageInfo:
    """Read the header only."""
    with _opened(source) as (_, header):
        return _describe(header)


def read_image(source: ImageSource) -> np.ndarray:
    """Decode to upright (H, W, 3) RGB."""
    return read_reduced(source, math.inf).pixels


def read_reduced(source: ImageSource, least_side: float) -> Decoded:
    """A JPEG decodes faster at 1/2, 1/4 or 1/8 of its size: take the least that is `least_side` long or more."""
    with _opened(source) as (file, header):
        info = _describe(header)
        if not header.simple:
            image = header.image or decode_scan(file, header.format)
            return Decoded(_shown(image, header.turn, header.profile), 1, info.size_wh)
        allowed = [factor for factor in _REDUCTIONS if info.jpeg and max(info.size_wh) >= factor * least_side]
        factor = max(allowed, default=1)
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | _REDUCTIONS.get(factor, 0)
        file.seek(0)
        pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), flags)
        if pixels is None:
            raise ValueError("its pixels do not decode")
        if not info.plain and header.image:
            pixels = colours.to_rgb(Image.fromarray(pixels).convert(header.image.mode), header.profile)
        return Decoded(pixels, factor, info.size_wh)


def to_rgb(image: Image.Image) -> np.ndarray:
    """Upright (H, W, 3) sRGB bytes from an image that someone has opened with Pillow."""
    image.load()
    return _shown(image, orientation_of(image), profile_of(image))


def _shown(image: Image.Image, orientation: int, profile: bytes | None) -> np.ndarray:
    return colours.to_rgb(image.transpose(_TURNS[orientation]) if orientation in _TURNS else image, profile)


def encode_image(pixels: np.ndarray, suffix: str = ".jpg", quality: int = JPEG_QUALITY) -> bytes:
    if suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise ThangkaError(f"cannot write a picture as {suffix!r}; end the name in .png or .jpg")
    options = [] if suffix.lower() == ".png" else [cv2.IMWRITE_JPEG_QUALITY, quality]
    with within_memory(size_of(pixels)):
        done, data = cv2.imencode(suffix, cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), options)
    if not done:
        raise ThangkaError(f"the image is too long to be saved as {suffix}; shrink it", "limit")
    return data.tobytes()


def fitted_size(size_wh: tuple[int, int], side: float) -> tuple[int, int]:
    """The size with the same aspect whose longer side is `side`."""
    scale = side / max(size_wh)
    return max(1, round(size_wh[0] * scale)), max(1, round(size_wh[1] * scale))


def resize(pixels: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    if size_of(pixels) == size_wh:
        return pixels
    return cv2.resize(
        pixels, size_wh, interpolation=cv2.INTER_AREA if size_wh[0] < pixels.shape[1] else cv2.INTER_LINEAR
    )


def size_of(pixels: np.ndarray) -> tuple[int, int]:
    return pixels.shape[1], pixels.shape[0]


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES)


def find_images(source: Path, excluding: Path | None = None, required: bool = True) -> list[Path]:
    """The image `source`, or every image under that folder except those under the subfolder `excluding`."""
    if source.is_file():
        return [source]
    found = [Path(folder, name) for folder, names in walk(source) for name in names if is_image_name(name)]
    if excluding and source.resolve() in excluding.resolve().parents:
        inside = source / excluding.resolve().relative_to(source.resolve())
        found = [path for path in found if not path.is_relative_to(inside)]
    if required and not found:
        raise ThangkaError(f"{source} holds no images; name a folder of JPEG, PNG or TIFF files")
    return found


def output_stems(images: list[Path], source: Path) -> list[str]:
    """Each image's path below `source`, less its suffix; `a.jpg` beside `a.png` gives `a_jpg` and `a_png`."""
    root = source if source.is_dir() else source.parent
    parts = [os.path.splitext(path.relative_to(root)) for path in images]
    uses = Counter(stem.casefold() for stem, _ in parts)
    stems = []
    for stem, suffix in parts:
        if uses[stem.casefold()] > 1:
            while uses[stem.casefold()]:
                stem += f"_{suffix[1:]}"
            uses[stem.casefold()] += 1
        stems.append(stem)
    return stems
