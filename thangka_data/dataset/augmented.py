"""The files that list a dataset's augmented copies."""

from collections.abc import Sequence
from typing import Any

from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.change import Change
from thangka_data.dataset.folder import load_split
from thangka_data.formats import coco, yolo
from thangka_data.formats.dataset_layout import AUGMENTED, SETTINGS, coco_file, image_file, label_file

Listed = tuple[coco.Entry, str]  # as `coco.dump` takes an image


def listed(name: str, annotation: Annotation, provenance: dict[str, Any] | None, schema: Schema) -> Listed:
    entry, limbs = coco.encode(annotation, schema)
    return {"file_name": name, **entry, "augmentation": provenance}, limbs


def files_of(names: Sequence[str]) -> list[str]:
    paths = [path(AUGMENTED, name) for name in names for path in (image_file, label_file)]
    return [SETTINGS, *paths, *([coco_file(AUGMENTED)] if names else [])]


def holds(path: str) -> bool:
    return f"/{AUGMENTED}/" in path or path == coco_file(AUGMENTED)


def stage_lists(change: Change, copies: Sequence[Listed], schema: Schema) -> list[str]:
    """Returns every file that the dataset needs in order to have just these copies."""
    if copies:
        change.write(coco_file(AUGMENTED), coco.dump(copies, schema))
    change.write(SETTINGS, [yolo.dump_settings(schema, bool(copies))])
    return files_of([entry["file_name"] for entry, _ in copies])


def surviving(change: Change, unchanged: set[str], schema: Schema) -> tuple[list[Listed], int]:
    """The copies made only from the `unchanged` training images, and how many others there are."""
    if not (change.root / coco_file(AUGMENTED)).is_file():
        return [], 0
    their_schema, samples = load_split(change.root, AUGMENTED)
    kept = [
        listed(sample.path.name, sample.annotation, made, schema)
        for sample in samples
        if (made := sample.augmentation)
        and unchanged.issuperset([made["source"], *made["mixed_with"]])
        and their_schema.same_layout(schema)
        and sample.path.is_file()
    ]
    return kept, len(samples) - len(kept)
