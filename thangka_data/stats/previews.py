"""A painting's two pictures: a small one inside the page, and a large one that the browser reads from the disk."""

import base64
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from thangka_data.dataset.folder import Sample
from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import encode_image, probe, size_of
from thangka_data.utils.files import located, short_hash, write_atomically

_PREVIEW_SIDES = 112, 1100
_LARGE_SIDE = 1600
_PIXELS = 11_000**2  # of all previews together, as squares: this bounds the page's size
_SLACK = 1.42  # in a side. A JPEG decodes to some size within it, and needs no resizing
_PREVIEW_QUALITY, _LARGE_QUALITY = 50, 85
_OUR_NAME = re.compile(r"[0-9a-f]{20}\.jpg")


class Pictures(NamedTuple):
    size_wh: tuple[int, int]
    preview: str  # a JPEG in base64
    preview_side: int
    large: str = ""  # a URL, from the page
    large_wh: tuple[int, int] = (0, 0)  # the page shows no file of another size: it has been replaced


def base64_jpeg(pixels: np.ndarray, quality: int) -> str:
    return base64.b64encode(encode_image(pixels, ".jpg", quality)).decode()


@dataclass(frozen=True)
class PictureMaker:
    folder: Path  # the page's
    copies: Path  # for large pictures that a browser cannot take from their own files
    side: int

    @classmethod
    def for_page(cls, page: Path, pictures: int) -> "PictureMaker":
        folder = Path(os.path.realpath(page.parent))
        side = int(np.clip(np.sqrt(_PIXELS / max(1, pictures)), *_PREVIEW_SIDES))
        return cls(folder, folder / f".{page.name}.pictures", side)  # hidden, so that no command takes it for input

    def __call__(self, sample: Sample) -> Pictures:
        url = self.url(sample.path) if _suits_browsers(sample.path) else ""
        decoded = sample.read(self.side / _SLACK if url else _LARGE_SIDE)
        small = decoded.pixels if max(decoded.pixels.shape) <= self.side * _SLACK else decoded.fitted(self.side)
        pictures = Pictures(decoded.full_wh, base64_jpeg(small, _PREVIEW_QUALITY), max(size_of(small)))
        if url:
            return pictures._replace(large=url, large_wh=decoded.full_wh)
        if pictures.preview_side >= min(max(decoded.full_wh), _PREVIEW_SIDES[1]):
            return pictures
        large = decoded.fitted(min(max(decoded.full_wh), _LARGE_SIDE))
        path = self.copies / f"{short_hash(pictures.preview)}.jpg"
        write_atomically(path, encode_image(large, ".jpg", _LARGE_QUALITY))
        return pictures._replace(large=self.url(path), large_wh=size_of(large))

    def url(self, path: Path) -> str:
        """Relative, so that it names no folder above those that the file shares with the page."""
        with suppress(ValueError):  # on another drive
            relative = os.path.relpath(located(path), self.folder).replace(os.sep, "/")
            return quote(os.fsencode(relative))
        return ""

    def remove_copies_except(self, urls: set[str]) -> None:
        for path in self.copies.glob("*.jpg"):
            if _OUR_NAME.fullmatch(path.name) and self.url(path) not in urls:
                path.unlink()
        with suppress(OSError):
            self.copies.rmdir()


def _suits_browsers(path: Path) -> bool:
    """Whether a browser shows the file as we read it. It shows no TIFF, and no image inside a Labelme file."""
    with suppress(ThangkaError):
        info = probe(path)
        return info.plain or (info.jpeg and info.orientation == 1)
    return False
