"""Reading the COCO files that we wrote. They need no assembly, but may have been edited since."""

import mmap
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, BinaryIO, TypeVar

import msgspec
import numpy as np

from thangka_data.core.annotation import ABSENT, HIDDEN, VISIBLE, Annotation
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.formats.coco import BEFORE_ANNOTATIONS, BEFORE_IMAGES, positions_of
from thangka_data.formats.dataset_layout import VERSION
from thangka_data.linking.draft import MAX_COORDINATE
from thangka_data.utils.files import open_regular, read_text

Kept = TypeVar("Kept")
_Number = Annotated[int, msgspec.Meta(ge=-1, lt=2**31)]
_Side = Annotated[int, msgspec.Meta(gt=0, lt=2**31)]
_Name = Annotated[str, msgspec.Meta(pattern=r"^[^/\\\x00.][^/\\\x00]*$")]
_MALFORMED = (msgspec.DecodeError, KeyError, ValueError, OverflowError)
_BLOCK_BYTES = 2**20


class _Row(msgspec.Struct, gc=False):
    category_id: _Number
    bbox: tuple[float, float, float, float]
    keypoints: tuple[int | float, ...]  # most are the one shared 0
    iscrowd: _Number
    figure_id: _Number
    image_id: _Number


class ImageEntry(msgspec.Struct, gc=False):
    id: _Number
    file_name: _Name
    width: _Side
    height: _Side
    unlabelled_parts: tuple[str, ...] = ()
    unlabelled_joints: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    unreviewed: bool = False
    augmentation: msgspec.Raw = msgspec.Raw()  # left as JSON, which takes a sixth of the memory


class Provenance(msgspec.Struct):
    """The training images that an augmented copy shows."""

    source: str
    mixed_with: list[str]


class _Info(msgspec.Struct):
    thangka_format: int
    schema: Any


class _File(msgspec.Struct):
    """The lists are left unread until the version is known."""

    info: _Info
    images: msgspec.Raw
    annotations: msgspec.Raw


class _Images(msgspec.Struct):
    images: list[ImageEntry]


_ROWS = msgspec.json.Decoder(list[_Row], strict=False)  # other tools save 2 as 2.0


def read_own(path: Path, keep: Callable[[Annotation], Kept]) -> tuple[Schema, list[ImageEntry], list[Kept]]:
    """What `keep` makes of each image's annotation. A file with our line breaks is never in memory all at once."""
    try:
        with suppress(*_MALFORMED), open_regular(path) as file:
            outline, blocks = _in_blocks(file)
            return _read(msgspec.json.decode(outline, type=_File, strict=False), blocks, keep)
        whole = msgspec.json.decode(read_text(path, advice="save it as UTF-8"), type=_File, strict=False)
        return _read(whole, [whole.annotations], keep)
    except _MALFORMED as cause:
        problem = f"no image has the id {cause}" if isinstance(cause, KeyError) else cause
        raise ThangkaError(f"is not as thangka writes it ({problem}); pass it through `thangka convert`") from None


def schema_in(path: Path) -> Schema | None:
    """None if the file is not ours, or is damaged: reading it then says what is wrong."""
    with suppress(ThangkaError, OSError, *_MALFORMED):
        return Schema(msgspec.json.decode(read_text(path), type=_File, strict=False).info.schema)
    return None


def image_names(content: bytes) -> list[str]:
    """None if the file is damaged: reading it then says what is wrong."""
    with suppress(*_MALFORMED):
        listed = msgspec.json.decode(content.removeprefix(BOM_UTF8), type=_Images, strict=False)
        return [image.file_name for image in listed.images]
    return []


def _in_blocks(file: BinaryIO) -> tuple[bytearray, Iterator[bytes]]:
    """The file without its annotations, and those as several JSON lists."""
    head = file.readline(_BLOCK_BYTES)
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = data.rfind(BEFORE_IMAGES)
    if end < len(head) or not head.endswith(BEFORE_ANNOTATIONS + b"\n"):
        raise ValueError("it has no annotations, or another tool has laid it out")
    outline = bytearray(head)
    file.seek(end)
    while block := file.read(_BLOCK_BYTES):  # the provenance of augmented copies is too bulky to be held twice
        outline += block
    file.seek(len(head))

    def blocks() -> Iterator[bytes]:
        while (left := end - file.tell()) > 0:
            block = (file.read(min(left, _BLOCK_BYTES)) + file.readline())[:left]
            yield b"[%s]" % block.rstrip(b",\n")

    return outline, blocks()


def _read(
    file: _File, blocks: Iterable[bytes | msgspec.Raw], keep: Callable[[Annotation], Kept]
) -> tuple[Schema, list[ImageEntry], list[Kept]]:
    if file.info.thangka_format > VERSION:
        raise ThangkaError("was written by a newer thangka; upgrade it")
    schema = Schema(file.info.schema)
    images = msgspec.json.decode(file.images, type=list[ImageEntry], strict=False)
    for image in images:
        if image.augmentation:
            msgspec.json.decode(image.augmentation, type=Provenance)
    positions = {image.id: position for position, image in enumerate(images)}
    if len(positions) < len(images):
        raise ValueError("image ids repeat")
    kept, rows = list[Kept](), list[_Row]()
    for block in blocks:
        # An ignore region is listed once for each category.
        rows += [row for row in _ROWS.decode(block) if not row.iscrowd or row.category_id == 1]
        last = max((positions[row.image_id] for row in rows), default=len(kept))  # it may go on in the next block
        finished = [row for row in rows if positions[row.image_id] < last]
        kept += map(keep, _annotations(images[len(kept) : last], finished, schema))
        rows = [row for row in rows if positions[row.image_id] == last]
    kept += map(keep, _annotations(images[len(kept) :], rows, schema))
    return schema, images, kept


def _annotations(images: Sequence[ImageEntry], rows: list[_Row], schema: Schema) -> list[Annotation]:
    """All images' arrays are slices of one set, which is made and checked at once."""
    positions, slots = {image.id: position for position, image in enumerate(images)}, len(schema.joints)
    if any(len(row.keypoints) != 3 * slots for row in rows):
        raise ValueError(f"a limb has not {slots} joints")

    def run(row: _Row) -> int:
        """Each image has two runs: its limbs, then its ignore regions."""
        return 2 * positions[row.image_id] + bool(row.iscrowd)

    rows.sort(key=run)
    ends = np.searchsorted(list(map(run, rows)), range(2 * len(images) + 1)).tolist()
    boxes = np.fromiter(chain.from_iterable(row.bbox for row in rows), float).reshape(-1, 4)
    keypoints = np.fromiter(chain.from_iterable(row.keypoints for row in rows), float).reshape(-1, slots, 3)
    classes = np.array([row.category_id - 1 for row in rows], int)
    figures = np.array([row.figure_id for row in rows], int)
    if not (
        ((classes >= 0) & (classes < len(schema.parts))).all()
        and np.isin(keypoints[..., 2], (ABSENT, HIDDEN, VISIBLE)).all()
        and (boxes[:, 2:] > 0).all()
        and all(np.abs(values).max(initial=0) < MAX_COORDINATE for values in (boxes, keypoints))
    ):
        raise ValueError("a category, box or joint is out of range")
    boxes[:, 2:] += boxes[:, :2]
    return [
        Annotation(
            (image.width, image.height),
            boxes[start:middle],
            classes[start:middle],
            keypoints[start:middle],
            figures[start:middle],
            boxes[middle:end],
            unlabelled_parts=positions_of(image.unlabelled_parts, schema.part_names),
            unlabelled_joints=positions_of(image.unlabelled_joints, schema.joint_names),
            tags=image.tags,
        )
        for image, start, middle, end in zip(images, ends[::2], ends[1::2], ends[2::2])
    ]
