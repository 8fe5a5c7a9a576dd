"""The files that list a dataset's augmented copies."""

from collections.abc import Iterable, Sequence

import msgspec

from thangka_data.core.packing import PackedAnnotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.change import Change
from thangka_data.dataset.folder import PackedSplit
from thangka_data.formats import coco, yolo
from thangka_data.formats.dataset_layout import AUGMENTED, SETTINGS, coco_file, image_file, label_file
from thangka_data.formats.own_coco import Provenance


class AugmentedCopy(msgspec.Struct, array_like=True, gc=False):
    name: str
    labels: PackedAnnotation
    provenance_json: msgspec.Raw


def files_of(names: Sequence[str]) -> list[str]:
    paths = [path(AUGMENTED, name) for name in names for path in (image_file, label_file)]
    return [SETTINGS, *paths, *([coco_file(AUGMENTED)] if names else [])]


def holds(path: str) -> bool:
    return f"/{AUGMENTED}/" in path or path == coco_file(AUGMENTED)


def stage_lists(change: Change, names: list[str], copies: Iterable[AugmentedCopy], schema: Schema) -> list[str]:
    """Returns every file that the dataset needs in order to have just these copies."""
    images = (
        ({"file_name": c.name, "augmentation": msgspec.json.decode(c.provenance_json)}, c.labels.unpack(schema))
        for c in copies
    )
    if names:
        change.write(coco_file(AUGMENTED), coco.dump(images, schema))
    change.write(SETTINGS, [yolo.dump_settings(schema, bool(names))])
    return files_of(names)


def surviving(change: Change, unchanged: set[str], schema: Schema) -> tuple[list[AugmentedCopy], int]:
    """The copies made only from the `unchanged` training images, and how many others there are."""
    if not (change.root / coco_file(AUGMENTED)).is_file():
        return [], 0
    stored, kept = PackedSplit(change.root, AUGMENTED), []
    for entry, labels in zip(stored.entries, stored.labels):
        if entry.augmentation and stored.schema.same_layout(schema) and (stored.folder / entry.file_name).is_file():
            made = msgspec.json.decode(entry.augmentation, type=Provenance)
            if unchanged.issuperset([made.source, *made.mixed_with]):
                kept.append(AugmentedCopy(entry.file_name, labels, entry.augmentation))
    return kept, len(stored) - len(kept)
