"""Staging one painting's image and YOLO labels."""

import filecmp
import os
import shutil
from typing import NamedTuple

from thangka_data.core.annotation import Annotation
from thangka_data.errors import ThangkaError
from thangka_data.formats import yolo
from thangka_data.imaging.images import ImageSource, encode_image, read_reduced
from thangka_data.imaging.masking import paint_out_ignored
from thangka_data.sources.painting import Painting, ReadSettings

_QUALITY = 95  # where a JPEG has to be turned, shrunk or masked


class Job(NamedTuple):
    painting: Painting
    image: str | None  # the paths to write; None where the file is up to date
    label: str | None
    masked: bool


def size_and_date(path: str) -> str:
    """Empty if there is no such file. Unlike a source's stamp, it survives a rename."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def rendered(source: ImageSource, annotation: Annotation, suffix: str, masked: bool = False) -> bytes:
    pixels = read_reduced(source, max(annotation.size_wh)).fitted(max(annotation.size_wh))
    return encode_image(paint_out_ignored(pixels, annotation) if masked else pixels, suffix, _QUALITY)


def stage(settings: ReadSettings, root: str, staging: str, job: Job) -> tuple[dict[str, str], bool]:
    """Returns the size and date of each file written, and whether the image differs from the one it replaces."""
    painting, annotation = job.painting, job.painting.annotation(settings.schema)
    contents = {job.label: yolo.dump(annotation)} if job.label else {}
    if job.image:
        try:
            source = painting.image(settings.encoding)
            if job.masked or not painting.copyable:
                source = rendered(source, annotation, painting.suffix, job.masked)
        except ThangkaError as cause:
            raise ThangkaError(f"{painting.shown}: {cause}") from None
        if isinstance(source, bytes):
            contents[job.image] = source
        else:
            shutil.copyfile(source, f"{staging}/{job.image}")
    for path, content in contents.items():
        with open(f"{staging}/{path}", "wb") as file:
            file.write(content)
    old, new = f"{root}/{job.image}", f"{staging}/{job.image}"
    differs = bool(job.image) and not (os.path.isfile(old) and filecmp.cmp(old, new, shallow=False))
    return {path: size_and_date(f"{staging}/{path}") for path in (job.image, job.label) if path}, differs
