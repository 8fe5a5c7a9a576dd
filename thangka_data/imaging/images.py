"""Image files in, upright 8-bit RGB arrays out, and back."""

import io
import math
import os
import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from thangka_data.errors import ThangkaError
from thangka_data.imaging.limits import open_within_limits, within_memory
from thangka_data.utils.files import StrPath, open_regular, walk

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp", ".gif")
JPEG_QUALITY = 92
_BAND_PIXELS = 4_000_000
# Despite their names, these flags only reduce: colour is a separate bit.
_REDUCTIONS = {8: cv2.IMREAD_REDUCED_GRAYSCALE_8, 4: cv2.IMREAD_REDUCED_GRAYSCALE_4, 2: cv2.IMREAD_REDUCED_GRAYSCALE_2}

ImageSource = StrPath | bytes


class ImageInfo(NamedTuple):
    size_wh: tuple[int, int]  # upright
    orientation: int  # EXIF, 1 to 8
    jpeg: bool
    plain: bool  # an upright 8-bit JPEG or PNG that every library reads alike, so it can be copied as it is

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


@contextmanager
def _opened(source: ImageSource) -> Iterator[Image.Image]:
    with io.BytesIO(source) if isinstance(source, bytes) else open_regular(source) as file:
        try:
            with open_within_limits(file) as image:
                yield image
        except Image.UnidentifiedImageError:
            raise ThangkaError("the image is no JPEG, PNG, TIFF, BMP, WebP or GIF; replace it", "bad-image") from None
        except (OSError, ValueError, SyntaxError, EOFError, struct.error) as cause:
            raise ThangkaError(f"the image is truncated or damaged ({cause}); replace it", "bad-image") from None


def _describe(image: Image.Image) -> ImageInfo:
    # The base class's method: PNG's own would decode every pixel first.
    orientation = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1)
    orientation = int(orientation) if orientation in range(1, 9) else 1
    turned = orientation > 4 and image.format != "TIFF"  # Pillow gives a TIFF's size upright already
    jpeg = image.format in ("JPEG", "MPO")
    simple_png = image.format == "PNG" and "transparency" not in image.info and image.tile[0].args in ("RGB", "L")  # type: ignore[attr-defined]
    plain = orientation == 1 and image.mode in ("RGB", "L") and (jpeg or simple_png)
    return ImageInfo(image.size[::-1] if turned else image.size, orientation, jpeg, plain)


def probe(source: ImageSource) -> ImageInfo:
    """Read the header only."""
    with _opened(source) as image:
        return _describe(image)


def read_image(source: ImageSource) -> np.ndarray:
    """Decode to upright (H, W, 3) RGB."""
    return read_reduced(source, math.inf).pixels


def read_reduced(source: ImageSource, least_side: float) -> Decoded:
    """A JPEG decodes faster at 1/2, 1/4 or 1/8 of its size: take the least that is `least_side` long or more."""
    with _opened(source) as image:
        info = _describe(image)
        if not info.plain:
            ImageOps.exif_transpose(image, in_place=True)
            return Decoded(to_rgb(image), 1, info.size_wh)
        data = source if isinstance(source, bytes) else Path(source).read_bytes()
        allowed = [factor for factor in _REDUCTIONS if info.jpeg and max(info.size_wh) >= factor * least_side]
        factor = max(allowed, default=1)
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION | _REDUCTIONS.get(factor, 0)
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
        if pixels is None:
            raise ValueError("its pixels do not decode")
        return Decoded(pixels, factor, info.size_wh)


def to_rgb(image: Image.Image) -> np.ndarray:
    """(H, W, 3) bytes from any of Pillow's modes. It goes band by band, so that a scan is held only twice."""
    width, height = image.size
    full_scale = 1 if image.mode == "F" and image.getextrema()[1] <= 1 else 65535  # type: ignore[operator]
    pixels = np.empty((height, width, 3), np.uint8)
    rows = max(1, _BAND_PIXELS // width)
    for top in range(0, height, rows):
        band = image if rows >= height else image.crop((0, top, width, min(top + rows, height)))
        pixels[top : top + rows] = _band_to_rgb(band, full_scale)
    return pixels


def _band_to_rgb(band: Image.Image, full_scale: int) -> np.ndarray:
    if band.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        grey = cv2.convertScaleAbs(np.asarray(band).astype(np.float32), alpha=255 / full_scale)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    if band.has_transparency_data:
        band = Image.alpha_composite(Image.new("RGBA", band.size, "white"), band.convert("RGBA"))
    return np.asarray(band if band.mode == "RGB" else band.convert("RGB"))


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
