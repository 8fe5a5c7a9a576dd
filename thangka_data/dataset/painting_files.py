"""Staging one painting's image, its YOLO labels, and its masked copy."""

import filecmp
import math
import os
import shutil
from hashlib import blake2b
from typing import NamedTuple

import msgspec
import numpy as np

from thangka_data.core.annotation import Annotation
from thangka_data.core.packing import PackedAnnotation
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.formats import yolo
from thangka_data.formats.dataset_layout import image_file, label_file, masked_file
from thangka_data.imaging.images import ImageSource, encode_image, fitted_size, read_reduced, resize, size_of
from thangka_data.imaging.limits import within_memory
from thangka_data.imaging.masking import paint_out_ignored
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.utils.files import size_and_date

_QUALITY = 95  # where a JPEG has to be turned, shrunk or painted over
_LEAST_MASKED_SIDE = 1280  # masked copies of scans are halved until they are under twice this


class Job(NamedTuple):
    painting: Painting
    split: str
    name: str
    image: bool  # whether each is to be written
    label: bool
    masked_copy: bool
    painted_over: bool  # the image itself is masked

    def renders(self) -> bool:
        return self.image and (self.painted_over or not self.painting.copyable)

    def decodes(self) -> bool:
        return self.renders() or self.masked_copy

    def bytes_needed(self) -> int:
        return self.painting.bytes_needed() * (self.image + self.masked_copy)


def labels_hash(labels: PackedAnnotation, schema: Schema) -> str:
    """Tags do not count: ticking one makes no label file or augmented copy out of date."""
    *shapes, _tags = msgspec.structs.astuple(labels)
    return blake2b(msgspec.msgpack.encode((shapes, len(schema.joints))), digest_size=10).hexdigest()


def fitted_pixels(source: ImageSource, side: int) -> np.ndarray:
    return read_reduced(source, side).fitted(side)


def rendered(pixels: np.ndarray, suffix: str) -> bytes:
    return encode_image(pixels, suffix, _QUALITY)


def masked_side(annotation: Annotation) -> int:
    side = max(annotation.size_wh)
    return side >> max(0, math.floor(math.log2(side / _LEAST_MASKED_SIDE)))


def masked_files(split: str, name: str, pixels: np.ndarray, annotation: Annotation) -> dict[str, bytes]:
    """The masked copy and its labels. `pixels` may be smaller than the image that was labelled."""
    masked = paint_out_ignored(pixels, annotation.resized(size_of(pixels)))
    return {
        masked_file(image_file(split, name)): encode_image(masked, os.path.splitext(name)[1]),
        masked_file(label_file(split, name)): yolo.dump(annotation),
    }


def stage(settings: ReadSettings, root: str, staging: str, job: Job) -> tuple[dict[str, str], bool]:
    """Returns the size and date of each file written, and whether the image differs from the one it replaces."""
    try:
        with within_memory(job.painting.size_wh):
            contents = _contents(job, settings)
    except ThangkaError as cause:
        raise ThangkaError(f"{job.painting.shown}: {cause}") from None
    for path, content in contents.items():
        if isinstance(content, bytes):
            with open(f"{staging}/{path}", "wb") as file:
                file.write(content)
        else:
            shutil.copyfile(content, f"{staging}/{path}")
    old, new = (f"{folder}/{image_file(job.split, job.name)}" for folder in (root, staging))
    differs = job.image and not (os.path.isfile(old) and filecmp.cmp(old, new, shallow=False))
    return {path: size_and_date(f"{staging}/{path}") for path in contents}, differs


def _contents(job: Job, settings: ReadSettings) -> dict[str, ImageSource]:
    """By path: the bytes, or the file to copy."""
    painting, annotation = job.painting, job.painting.annotation(settings.schema)
    contents = dict[str, ImageSource]()
    if job.label:
        contents[label_file(job.split, job.name)] = yolo.dump(annotation)
    if not (job.image or job.masked_copy):
        return contents
    source = painting.image(settings.encoding)
    if job.renders():
        pixels = fitted_pixels(source, max(annotation.size_wh))
        shown = paint_out_ignored(pixels, annotation) if job.painted_over else pixels
        contents[image_file(job.split, job.name)] = rendered(shown, painting.suffix)
    elif job.image:
        contents[image_file(job.split, job.name)] = source
    if job.masked_copy:
        side = masked_side(annotation)
        small = resize(pixels, fitted_size(annotation.size_wh, side)) if job.renders() else fitted_pixels(source, side)
        contents |= masked_files(job.split, job.name, small, annotation)
    return contents
