"""The files of a dataset's augmented copies."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path

import msgspec

from thangka_data.core.packing import PackedAnnotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.change import Change
from thangka_data.dataset.folder import PackedSplit
from thangka_data.dataset.manifest import Files
from thangka_data.dataset.painting_files import masked_files
from thangka_data.dataset.pictures import masked_side
from thangka_data.errors import ThangkaError
from thangka_data.formats import coco
from thangka_data.formats.dataset_layout import AUGMENTED, coco_file, image_file, label_file, list_file, masked_file
from thangka_data.formats.own_coco import Provenance
from thangka_data.imaging.images import read_reduced
from thangka_data.utils.parallel import parallel_map


class AugmentedCopy(msgspec.Struct, array_like=True, gc=False):
    name: str
    labels: PackedAnnotation
    provenance_json: msgspec.Raw


def is_augmented(path: str) -> bool:
    return f"/{AUGMENTED}/" in path or path in (coco_file(AUGMENTED), list_file(AUGMENTED))


def files_of(name: str, masked: bool) -> list[str]:
    paths = [image_file(AUGMENTED, name), label_file(AUGMENTED, name)]
    return [*paths, *map(masked_file, paths)] if masked else paths


def stage_coco(change: Change, copies: Iterable[AugmentedCopy], schema: Schema) -> Files:
    """Returns every file that these copies have."""
    files: Files = {coco_file(AUGMENTED): ()}

    def listed(copy: AugmentedCopy) -> tuple[coco.Entry, PackedAnnotation]:
        files.update(dict.fromkeys(files_of(copy.name, bool(copy.labels.ignored)), ()))
        provenance = msgspec.json.decode(copy.provenance_json)
        return {"file_name": copy.name, "augmentation": provenance}, copy.labels

    change.write(coco_file(AUGMENTED), coco.dump_packed(map(listed, copies), schema))
    return files


def surviving(root: Path, unchanged: set[str], schema: Schema) -> tuple[list[AugmentedCopy], int]:
    """The copies made only from the `unchanged` training images, and how many others there are."""
    if not (root / coco_file(AUGMENTED)).is_file():
        return [], 0
    stored, kept = PackedSplit(root, AUGMENTED), []
    for entry, labels in zip(stored.entries, stored.labels):
        if entry.augmentation and stored.schema.same_layout(schema) and (stored.folder / entry.file_name).is_file():
            made = msgspec.json.decode(entry.augmentation, type=Provenance)
            if unchanged.issuperset([made.source, *made.mixed_with]):
                kept.append(AugmentedCopy(entry.file_name, labels, entry.augmentation))
    return kept, len(stored) - len(kept)


def stage_survivors(change: Change, copies: list[AugmentedCopy], before: Files, schema: Schema) -> Files:
    """Those of format 1 get their masked copies here."""
    if not copies:
        return {}
    unmasked = [c for c in copies if c.labels.ignored and masked_file(image_file(AUGMENTED, c.name)) not in before]
    sizes_wh = [copy.labels.size_wh for copy in unmasked]
    change.make_folders([AUGMENTED])
    jobs = [(copy.name, copy.labels) for copy in unmasked]
    list(parallel_map(partial(_stage_masked, change, schema), jobs, "Masking", chunk=32, sizes_wh=sizes_wh))
    return stage_coco(change, copies, schema)


def _stage_masked(change: Change, schema: Schema, job: tuple[str, PackedAnnotation]) -> None:
    name, labels = job
    path, annotation = change.root / image_file(AUGMENTED, name), labels.unpack(schema)
    side = masked_side(labels.size_wh)
    try:
        pixels = read_reduced(path, side).fitted(side)
    except ThangkaError as cause:
        raise ThangkaError(f"{path}: {cause}") from None
    change.write_all(masked_files(AUGMENTED, name, pixels, annotation))
