"""Staging one painting's image, its YOLO labels, and its masked copy."""

import filecmp
import os
from hashlib import blake2b

import msgspec
import numpy as np

from thangka_data.core.annotation import Annotation
from thangka_data.core.packing import PackedAnnotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.content_hash import digest_of
from thangka_data.dataset.pictures import EarlyPictures, Pictures, Wanted, make_pictures, masked_copy
from thangka_data.errors import ThangkaError
from thangka_data.formats import yolo
from thangka_data.formats.dataset_layout import image_file, label_file, masked_file
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.utils.files import size_and_date


class Job(msgspec.Struct, gc=False):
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


class Staged(msgspec.Struct, gc=False):
    stamps: dict[str, str]  # the size and date of each file written
    digest: str  # of the image, if it was written
    differs: bool  # from the image that it replaces


def labels_hash(labels: PackedAnnotation, schema: Schema) -> str:
    """Tags do not count: ticking one makes no label file or augmented copy out of date."""
    *shapes, _tags = msgspec.structs.astuple(labels)
    return blake2b(msgspec.msgpack.encode((shapes, len(schema.joints))), digest_size=10).hexdigest()


def masked_files(split: str, name: str, pixels: np.ndarray, annotation: Annotation) -> dict[str, bytes]:
    """The masked copy and its labels. `pixels` may be smaller than the image that was labelled."""
    return {
        masked_file(image_file(split, name)): masked_copy(pixels, annotation, os.path.splitext(name)[1]),
        masked_file(label_file(split, name)): yolo.dump(annotation),
    }


def image_bytes(painting: Painting, settings: ReadSettings) -> bytes:
    """As a dataset would hold it."""
    try:
        source = painting.image(settings.encoding)
        if not painting.copyable:
            return make_pictures(painting, source, Wanted(image=True), settings.schema).image
    except ThangkaError as cause:
        raise ThangkaError(f"{painting.shown}: {cause}") from None
    if isinstance(source, bytes):
        return source
    with open(source, "rb", buffering=0) as file:
        return file.readall()


def stage(settings: ReadSettings, early: EarlyPictures, root: str, staging: str, job: Job) -> Staged:
    image_path, label_path = image_file(job.split, job.name), label_file(job.split, job.name)
    made, contents = _pictures(job, settings, early), {}
    labels = yolo.dump_packed(job.painting.labels, len(settings.schema.joints))
    if job.label:
        contents[label_path] = labels
    if job.image:
        contents[image_path] = made.image or image_bytes(job.painting, settings)
    if job.masked_copy:
        contents |= {masked_file(image_path): made.masked_copy, masked_file(label_path): labels}
    for path, content in contents.items():
        with open(f"{staging}/{path}", "wb") as file:
            file.write(content)
    stamps = {path: size_and_date(f"{staging}/{path}") for path in contents}
    if not job.image:
        return Staged(stamps, "", False)
    old, new = f"{root}/{image_path}", f"{staging}/{image_path}"
    return Staged(stamps, digest_of(contents[image_path]), not (os.path.isfile(old) and filecmp.cmp(old, new, False)))


def _pictures(job: Job, settings: ReadSettings, early: EarlyPictures) -> Pictures:
    if not job.decodes():
        return Pictures()
    painting, wanted = job.painting, Wanted(job.renders(), job.masked_copy, job.painted_over)
    try:
        return early.take(painting, wanted) or make_pictures(
            painting, painting.image(settings.encoding), wanted, settings.schema
        )
    except ThangkaError as cause:
        raise ThangkaError(f"{painting.shown}: {cause}") from None
