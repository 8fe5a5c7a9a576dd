"""Reading a dataset, from its COCO files."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from thangka_data.core.annotation import Annotation
from thangka_data.core.packing import pack
from thangka_data.core.schema import Schema
from thangka_data.dataset.lock import finish_interrupted
from thangka_data.dataset.splits_file import require_applied
from thangka_data.errors import ThangkaError, refusal
from thangka_data.formats.dataset_layout import AUGMENTED, SPLITS, coco_file, image_file
from thangka_data.formats.own_coco import ImageEntry, Kept, read_own
from thangka_data.imaging.images import Decoded, read_reduced


@dataclass(frozen=True, slots=True)
class Sample:
    path: Path
    annotation: Annotation
    provenance_json: bytes = b""

    @property
    def augmentation(self) -> dict[str, Any] | None:
        """How it was made, if it is an augmented copy."""
        return orjson.loads(self.provenance_json) if self.provenance_json else None

    @property
    def tags(self) -> tuple[str, ...]:
        """The image flags that are ticked in its Labelme file."""
        return self.annotation.tags

    @property
    def image(self) -> np.ndarray:
        """Upright RGB pixels, decoded anew each time."""
        return self.read_or_stop(math.inf).pixels

    def read(self, least_side: float = math.inf) -> Decoded:
        decoded = self._decode(least_side)
        if decoded.full_wh != self.annotation.size_wh:
            raise ThangkaError("is not the image that was converted; run convert again", "image-size")
        return decoded

    def read_or_stop(self, least_side: float) -> Decoded:
        """For work that cannot go on without this image. The error names it."""
        try:
            return self.read(least_side)
        except (ThangkaError, OSError) as cause:
            raise ThangkaError(f"{self.path}: {refusal(cause).message}") from None

    def _decode(self, least_side: float) -> Decoded:
        return read_reduced(self.path, least_side)


class PackedSplit(Sequence[Sample]):
    """A split that takes little memory, since each sample is unpacked when it is asked for."""

    def __init__(self, root: Path, split: str) -> None:
        self.schema, self.entries, self.labels = read_split(root, split, pack)
        self.folder = root / image_file(split, "")

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, index: int) -> Sample:  # type: ignore[override]
        return _sample(self.folder, self.entries[index], self.labels[index].unpack(self.schema))


def _sample(folder: Path, entry: ImageEntry, annotation: Annotation) -> Sample:
    return Sample(folder / entry.file_name, annotation, bytes(entry.augmentation))


def is_dataset(path: Path) -> bool:
    return (path / coco_file("train")).is_file()


def read_split(
    root: Path, split: str, keep: Callable[[Annotation], Kept]
) -> tuple[Schema, list[ImageEntry], list[Kept]]:
    path = root / coco_file(split)
    if not path.is_file():
        raise ThangkaError(f"{root} is no dataset: it lacks {coco_file(split)}; make one with `thangka convert`")
    try:
        return read_own(path, keep)
    except ThangkaError as cause:
        raise ThangkaError(f"{path}: {cause}") from None


def load_split(root: Path, split: str) -> tuple[Schema, list[Sample]]:
    finish_interrupted(root)
    require_applied(root)
    schema, entries, annotations = read_split(root, split, lambda annotation: annotation)
    folder = root / image_file(split, "")
    return schema, [_sample(folder, entry, annotation) for entry, annotation in zip(entries, annotations)]


def load_augmented(root: Path) -> list[Sample]:
    finish_interrupted(root)
    return load_split(root, AUGMENTED)[1] if (root / coco_file(AUGMENTED)).is_file() else []


def load_dataset(root: Path) -> tuple[Schema, dict[str, list[Sample]]]:
    """Every split, and the augmented copies."""
    loaded = {split: load_split(root, split) for split in SPLITS}
    splits = {split: samples for split, (_, samples) in loaded.items()}
    return loaded["train"][0], splits | {AUGMENTED: load_augmented(root)}


def require_schema(of_dataset: Schema, of_model: Schema, model: object) -> None:
    if not of_dataset.same_layout(of_model):
        raise ThangkaError(f"{model} has other parts or joints than the dataset; use a model trained on its schema")
