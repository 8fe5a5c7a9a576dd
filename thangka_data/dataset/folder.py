"""Reading a dataset, from its COCO files."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.change import settle
from thangka_data.errors import ThangkaError, refusal
from thangka_data.formats.dataset_layout import AUGMENTED, SPLITS, coco_file, image_file
from thangka_data.formats.own_coco import read_own
from thangka_data.imaging.images import Decoded, read_reduced
from thangka_data.utils.files import read_text


@dataclass(frozen=True, slots=True)
class Sample:
    path: Path
    annotation: Annotation
    augmentation: dict[str, Any] | None = None

    def read(self, least_side: float = math.inf) -> Decoded:
        decoded = read_reduced(self.path, least_side)
        if decoded.full_wh != self.annotation.size_wh:
            raise ThangkaError("is not the image that was converted; run convert again", "image-size")
        return decoded

    def read_or_stop(self, least_side: float) -> Decoded:
        """For work that cannot go on without this image. The error names it."""
        try:
            return self.read(least_side)
        except (ThangkaError, OSError) as cause:
            raise ThangkaError(f"{self.path}: {refusal(cause).message}") from None


def load_split(root: Path, split: str) -> tuple[Schema, list[Sample]]:
    settle(root)
    path = root / coco_file(split)
    if not path.is_file():
        raise ThangkaError(f"{root} is no dataset: it lacks {coco_file(split)}; make one with `thangka convert`")
    try:
        schema, images = read_own(read_text(path, advice="save it as UTF-8"))
    except ThangkaError as cause:
        raise ThangkaError(f"{path}: {cause}") from None
    folder = root / image_file(split, "")
    return schema, [Sample(folder / image["file_name"], labels, image.get("augmentation")) for image, labels in images]


def load_augmented(root: Path) -> list[Sample]:
    settle(root)
    return load_split(root, AUGMENTED)[1] if (root / coco_file(AUGMENTED)).is_file() else []


def load_dataset(root: Path) -> tuple[Schema, dict[str, list[Sample]]]:
    """Every split, and the augmented copies."""
    loaded = {split: load_split(root, split) for split in SPLITS}
    splits = {split: samples for split, (_, samples) in loaded.items()}
    return loaded["train"][0], splits | {AUGMENTED: load_augmented(root)}


def require_schema(of_dataset: Schema, of_model: Schema, model: object) -> None:
    if not of_dataset.same_layout(of_model):
        raise ThangkaError(f"{model} has other parts or joints than the dataset; use a model trained on its schema")
