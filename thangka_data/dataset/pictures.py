"""The pictures that are made from a painting's pixels: its image, where that cannot be copied, and its masked copy."""

import math
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.duplicates.fingerprints import LEAST_SIDE
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import WORK_FOLDER
from thangka_data.imaging.images import Decoded, ImageSource, encode_image, read_reduced, size_of
from thangka_data.imaging.limits import within_memory
from thangka_data.imaging.masking import paint_out_ignored
from thangka_data.sources.painting import Painting
from thangka_data.utils.files import short_hash

_QUALITY = 95  # where a JPEG has to be turned, shrunk or painted over
_LEAST_MASKED_SIDE = 1280  # masked copies of scans are halved until they are under twice this
_LEAST_FREE_BYTES = 2**30  # below it nothing is made early, since the space has not been checked yet


class Wanted(NamedTuple):
    image: bool
    masked_copy: bool = False
    painted_over: bool = False  # the image itself is masked

    def side(self, size_wh: tuple[int, int]) -> int:
        """The longer side that has to be decoded."""
        return max(size_wh) if self.image else masked_side(size_wh)


class Pictures(NamedTuple):
    """Encoded; empty where one is not wanted."""

    image: bytes = b""
    masked_copy: bytes = b""


def masked_side(size_wh: tuple[int, int]) -> int:
    side = max(size_wh)
    return side >> max(0, math.floor(math.log2(side / _LEAST_MASKED_SIDE)))


def masked_copy(pixels: np.ndarray, annotation: Annotation, suffix: str) -> bytes:
    """`pixels` may be smaller than the image that was labelled."""
    return encode_image(paint_out_ignored(pixels, annotation.resized(size_of(pixels))), suffix)


def make_pictures(painting: Painting, source: ImageSource, wanted: Wanted, schema: Schema) -> Pictures:
    return _from_pixels(painting, read_reduced(source, wanted.side(painting.size_wh)), wanted, schema)


def _from_pixels(painting: Painting, decoded: Decoded, wanted: Wanted, schema: Schema) -> Pictures:
    annotation, image, masked = painting.annotation(schema), b"", b""
    with within_memory(painting.size_wh):
        if wanted.image:
            pixels = decoded.fitted(max(painting.size_wh))
            shown = paint_out_ignored(pixels, annotation) if wanted.painted_over else pixels
            image = encode_image(shown, painting.suffix, _QUALITY)
        if wanted.masked_copy:
            masked = masked_copy(decoded.fitted(masked_side(painting.size_wh)), annotation, painting.suffix)
    return Pictures(image, masked)


@dataclass(frozen=True)
class EarlyPictures:
    """Those made while a new image is decoded for its fingerprint, before its name and split are known."""

    folder: Path
    schema: Schema
    mask_in_place: bool
    masked_copies: bool

    def decode(self, painting: Painting, source: ImageSource) -> np.ndarray:
        """Returns the pixels for the fingerprint."""
        has_ignored = bool(painting.labels.ignored)
        painted_over = has_ignored and self.mask_in_place
        masked = has_ignored and self.masked_copies and not painted_over
        wanted = Wanted(painted_over or not painting.copyable, masked, painted_over)
        if not any(wanted) or shutil.disk_usage(self.folder).free < _LEAST_FREE_BYTES:
            return read_reduced(source, LEAST_SIDE).pixels
        decoded, path = (
            read_reduced(source, max(LEAST_SIDE, wanted.side(painting.size_wh))),
            self._path(painting, wanted),
        )
        try:
            for kind, content in _from_pixels(painting, decoded, wanted, self.schema)._asdict().items():
                if content:
                    path.with_suffix(f".{kind}").write_bytes(content)
        except (ThangkaError, OSError):  # it is made again in its turn, and reported then
            for kind in Pictures._fields:
                path.with_suffix(f".{kind}").unlink(missing_ok=True)
        return decoded.reduced(LEAST_SIDE)

    def take(self, painting: Painting, wanted: Wanted) -> Pictures | None:
        contents = {}
        with suppress(FileNotFoundError):
            for kind in Pictures._fields:
                if getattr(wanted, kind):
                    path = self._path(painting, wanted).with_suffix(f".{kind}")
                    contents[kind] = path.read_bytes()
                    path.unlink()
            return Pictures(**contents)
        return None

    def bytes_held(self) -> int:
        with os.scandir(self.folder) as entries:
            return sum(entry.stat().st_size for entry in entries)

    def _path(self, painting: Painting, wanted: Wanted) -> Path:
        return self.folder / short_hash(repr((painting.image_key, painting.labels, wanted)))


@contextmanager
def early_folder(root: Path) -> Iterator[Path]:
    """Use it while `changing`."""
    folder = root / WORK_FOLDER / "early"
    shutil.rmtree(folder, ignore_errors=True)  # of a run that was killed
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
