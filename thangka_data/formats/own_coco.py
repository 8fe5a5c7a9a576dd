"""Reading the COCO files that we wrote. They need no assembly, but may have been edited since."""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated, Any, NotRequired, TypedDict

import msgspec
import numpy as np

from thangka_data.core.annotation import ABSENT, HIDDEN, VISIBLE, Annotation
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.formats.coco import VERSION, Entry, unlabelled_in

_LONGEST = 2**31
_Number = Annotated[int, msgspec.Meta(ge=-1, lt=_LONGEST)]
_Side = Annotated[int, msgspec.Meta(gt=0, lt=_LONGEST)]
_Name = Annotated[str, msgspec.Meta(pattern=r"^[^/\\\x00.][^/\\\x00]*$")]


class _Limb(msgspec.Struct, gc=False):
    category_id: _Number
    bbox: tuple[float, float, float, float]
    keypoints: tuple[int | float, ...]  # most are the one shared 0
    iscrowd: _Number
    figure_id: _Number
    image_id: _Number = 0


class _Image(TypedDict):
    id: _Number
    file_name: _Name
    width: _Side
    height: _Side
    unlabelled_parts: NotRequired[list[str]]
    unlabelled_joints: NotRequired[list[str]]
    augmentation: NotRequired[dict[str, Any]]


class _Provenance(TypedDict):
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


_LIMBS = msgspec.json.Decoder(list[_Limb], strict=False)  # other tools save 2 as 2.0


def decode(image: Entry, lines: str, schema: Schema) -> Annotation:
    """The reverse of `coco.encode`."""
    return _annotations([image | {"id": 0}], _LIMBS.decode("[" + lines.replace("\n", ",") + "]"), schema)[0]


def read_own(text: str) -> tuple[Schema, list[tuple[Entry, Annotation]]]:
    try:
        file = msgspec.json.decode(text, type=_File, strict=False)
        if file.info.thangka_format > VERSION:
            raise ThangkaError("was written by a newer thangka; upgrade it")
        schema = Schema(file.info.schema)
        images: list[Any] = msgspec.json.decode(file.images, type=list[_Image], strict=False)
        msgspec.convert([image["augmentation"] for image in images if "augmentation" in image], list[_Provenance])
        return schema, list(zip(images, _annotations(images, _LIMBS.decode(file.annotations), schema)))
    except (msgspec.DecodeError, KeyError, ValueError, OverflowError) as cause:
        problem = f"no image has the id {cause}" if isinstance(cause, KeyError) else cause
        raise ThangkaError(f"is not as thangka writes it ({problem}); pass it through `thangka convert`") from None


def _annotations(images: Sequence[Entry], limbs: list[_Limb], schema: Schema) -> list[Annotation]:
    """All images' arrays are slices of one set, which is made and checked at once."""
    place, slots = {image["id"]: index for index, image in enumerate(images)}, len(schema.joints)
    limbs = [limb for limb in limbs if not limb.iscrowd or limb.category_id == 1]
    if len(place) < len(images) or any(len(limb.keypoints) != 3 * slots for limb in limbs):
        raise ValueError(f"image ids repeat, or a limb has not {slots} joints")
    # Each image has two runs: its limbs, then its ignore regions.
    limbs.sort(key=(run := lambda limb: 2 * place[limb.image_id] + bool(limb.iscrowd)))
    ends = np.searchsorted(list(map(run, limbs)), range(2 * len(images) + 1)).tolist()
    boxes = np.fromiter(chain.from_iterable(limb.bbox for limb in limbs), float).reshape(-1, 4)
    keypoints = np.fromiter(chain.from_iterable(limb.keypoints for limb in limbs), float).reshape(-1, slots, 3)
    classes = np.array([limb.category_id - 1 for limb in limbs], int)
    figures, marks = np.array([limb.figure_id for limb in limbs], int), keypoints[..., 2]
    if not (
        ((classes >= 0) & (classes < len(schema.parts))).all()
        and ((marks == ABSENT) | (marks == HIDDEN) | (marks == VISIBLE)).all()
        and (boxes[:, 2:] > 0).all()
        and all(np.abs(values).max(initial=0) < _LONGEST for values in (boxes, keypoints))
    ):
        raise ValueError("a category, box or joint is out of range")
    boxes[:, 2:] += boxes[:, :2]
    return [
        Annotation(
            (image["width"], image["height"]),
            boxes[start:middle],
            classes[start:middle],
            keypoints[start:middle],
            figures[start:middle],
            boxes[middle:end],
            None,
            *unlabelled_in(image, schema),
        )
        for image, start, middle, end in zip(images, ends[::2], ends[1::2], ends[2::2])
    ]
