"""Reading a dataset, from its COCO files."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thangka_data.annotation import Annotation
from thangka_data.dataset.change import settle
from thangka_data.dataset.layout import AUGMENTED, SPLITS, coco_file, image_file
from thangka_data.errors import ThangkaError, refusal
from thangka_data.files import read_json
from thangka_data.formats import coco
from thangka_data.images import Decoded, read_reduced
from thangka_data.schema import Schema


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
        if split == AUGMENTED:
            return load_split(root, "val")[0], []
        raise ThangkaError(f"{root} is no dataset: it lacks {coco_file(split)}; make one with `thangka convert`")
    try:
        document = read_json(path)
        if document["info"]["thangka_format"] > coco.VERSION:
            raise ThangkaError("was written by a newer thangka; upgrade it")
        schema = Schema(document["info"]["schema"])
        return schema, [
            Sample(
                root / image_file(split, image["file_name"]),
                coco.decode(image, entries, schema),
                image.get("augmentation"),
            )
            for image, entries in coco.by_image(document)
        ]
    except ThangkaError as cause:
        raise ThangkaError(f"{path}: {cause}") from None
    except (KeyError, TypeError, ValueError):
        raise ThangkaError(f"{path}: is not as thangka writes it; pass it through `thangka convert`") from None


def load_dataset(root: Path) -> tuple[Schema, dict[str, list[Sample]]]:
    """Every split, and the augmented copies."""
    loaded = {split: load_split(root, split) for split in (*SPLITS, AUGMENTED)}
    return loaded["train"][0], {split: samples for split, (_, samples) in loaded.items()}


def require_schema(of_dataset: Schema, of_model: Schema, model: object) -> None:
    if not of_dataset.same_layout(of_model):
        raise ThangkaError(f"{model} has other parts or joints than the dataset; use a model trained on its schema")
