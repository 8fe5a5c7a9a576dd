"""A labelled image that has passed its checks, in a form that is cheap to keep and to send between processes."""

import math
import os
import zlib
from dataclasses import dataclass

import msgspec

from thangka_data.core.annotation import Annotation
from thangka_data.core.packing import PackedAnnotation, pack
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError, has_error
from thangka_data.formats import labelme
from thangka_data.formats.augmented_copies import original_stem
from thangka_data.imaging.bare_jpeg import probe_quickly
from thangka_data.imaging.images import DECODER_VERSION, ImageSource, fitted_size
from thangka_data.linking.draft import Draft
from thangka_data.sources.checks import check
from thangka_data.sources.frames import labelled_frame, to_upright, upright
from thangka_data.sources.locate import stem_of
from thangka_data.sources.marks import with_boxes
from thangka_data.utils.files import StrPath, read_json, short_hash, stamp_of


@dataclass(frozen=True)
class ReadSettings:
    schema: Schema
    encoding: str = "utf-8"
    max_side: int | None = None


class Painting(msgspec.Struct, array_like=True, gc=False):
    key: str  # where its labels come from
    stem: str
    path: str  # of the image, or of the Labelme file that embeds it
    embedded: bool
    stamp: str  # changes when the image does
    suffix: str  # of its file in a dataset
    copyable: bool  # its bytes can be used as they are
    kind: str
    labels: PackedAnnotation
    unreviewed: bool  # a prediction that nobody has ticked
    edited: bool  # such a prediction, which someone has changed
    split: str | None = None  # where its source puts it
    source: int = 0  # the position of that source
    source_file: str = ""  # its label file, from that source's name down
    shown: str = ""  # how reports name it
    digest: str = ""  # of the image's bytes
    signature: str = ""  # of its pixels, if they were decoded

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.labels.size_wh

    @property
    def image_key(self) -> str:
        """Under this, the cache holds what is known of the image."""
        decoder = "" if self.copyable else f" {DECODER_VERSION}"
        return short_hash(f"{self.path} {self.stamp}{decoder}")

    @property
    def train_only(self) -> str | None:
        """Why it must not be in val or test."""
        if self.unreviewed:
            return "unreviewed"
        return "named as an augmented copy" if original_stem(self.stem) else None

    def bytes_needed(self) -> int:
        """For its image in a dataset; a generous guess where that is encoded anew."""
        if self.copyable:
            return int(self.stamp.partition(" ")[0])  # every stamp starts with the size
        return math.prod(self.size_wh) * (3 if self.suffix == ".png" else 1)

    def annotation(self, schema: Schema) -> Annotation:
        return self.labels.unpack(schema)

    def image(self, encoding: str) -> ImageSource:
        return embedded_image(self.path, encoding) if self.embedded else self.path


def embedded_image(label_file: StrPath, encoding: str) -> bytes:
    return labelme.embedded_image(read_json(label_file, encoding)) or b""


def checked_painting(draft: Draft, key: str, settings: ReadSettings) -> Painting | None:
    """Check a draft against its image's header. Findings go to the draft; after an error there is no painting."""
    schema = settings.schema
    stamp = f"{len(draft.embedded)} {zlib.crc32(draft.embedded)}" if draft.embedded else stamp_of(draft.image)
    info = probe_quickly(draft.embedded or draft.image)
    size_wh, stored = labelled_frame(draft, info)
    if not has_error(draft.findings):
        draft.findings += check(draft, size_wh, schema)
    if draft.findings:
        draft.findings[:] = with_boxes(draft, to_upright(size_wh, stored, info), info.size_wh)
    if has_error(draft.findings):
        return None
    final_wh = info.size_wh
    if settings.max_side and max(final_wh) > settings.max_side:
        final_wh = fitted_size(final_wh, settings.max_side)
    labels = draft.packed(size_wh, len(schema.joints)) if size_wh == info.size_wh == final_wh and not stored else None
    if labels is None:
        annotation = upright(draft.annotation(size_wh, len(schema.joints)), info, stored, schema).clipped()
        labels = pack(annotation.resized(final_wh))
    copyable = info.plain and final_wh == info.size_wh
    suffix = ".jpg" if info.jpeg else ".png"
    if info.jpeg and os.path.splitext(draft.image)[1].lower() == ".jpeg":
        suffix = ".jpeg"
    if not (key + draft.image).isascii() and any("\ud800" <= letter <= "\udfff" for letter in key + draft.image):
        raise ThangkaError("its path is not valid Unicode; rename the file or folder", "file-name")
    return Painting(
        key=key,
        stem=stem_of(draft.image),
        path=draft.image,
        embedded=draft.embedded is not None,
        stamp=stamp,
        suffix=suffix,
        copyable=copyable,
        kind=labels.kind(schema),
        labels=labels,
        unreviewed=draft.unreviewed,
        edited=draft.edited,
        split=draft.split,
    )
