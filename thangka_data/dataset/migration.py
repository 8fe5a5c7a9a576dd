"""Bringing a dataset of format 1 up to format 2. It takes effect with the change that the command goes on to make."""

from collections import defaultdict
from pathlib import Path

import msgspec
import orjson

from thangka_data.core.schema import default_schema
from thangka_data.dataset.edits import checksum
from thangka_data.dataset.folder import PackedSplit
from thangka_data.dataset.manifest import Manifest, load_manifest
from thangka_data.dataset.painting_files import labels_hash
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import AUGMENTED, SPLITS, VERSION, coco_file, label_file
from thangka_data.utils.files import read_json, short_hash

_EDITED = -1  # no file's checksum


def load_upgraded(root: Path) -> Manifest:
    """Format 1 kept neither the schema nor checksums in its manifest. Both come from the COCO files."""
    manifest = load_manifest(root)
    if manifest.version == VERSION:
        return manifest
    manifest.version = VERSION
    for split in (*SPLITS, AUGMENTED):
        path = coco_file(split)
        if not (root / path).is_file():
            continue
        if split != AUGMENTED and not _is_as_written(root, split, manifest):
            manifest.checksums[path] = _EDITED
        else:
            manifest.checksums[path] = checksum(root / path)
        if split != AUGMENTED:
            _adopt(PackedSplit(root, split), split, manifest)
    return manifest


def _adopt(stored: PackedSplit, split: str, manifest: Manifest) -> None:
    """With the labels hashed as they are now, unchanged paintings keep their augmented copies."""
    if stored.schema.document != default_schema().document:
        manifest.settings = msgspec.structs.replace(manifest.settings, schema=stored.schema.document)
    for entry, labels in zip(stored.entries, stored.labels):
        if made := manifest.files.get(path := label_file(split, entry.file_name)):
            manifest.files[path] = labels_hash(labels, stored.schema), *made[1:]


def _is_as_written(root: Path, split: str, manifest: Manifest) -> bool:
    """Format 1 kept a hash of each image's entry and annotations, without their ids."""
    expected = {path: made[:1] for path, made in manifest.files.items() if path.startswith(f"labels/{split}/")}
    try:
        document, lines = read_json(root / coco_file(split)), defaultdict(list)
        for annotation in document["annotations"]:
            del annotation["id"]
            lines[annotation.pop("image_id")].append(orjson.dumps(annotation).decode())
        found = {}
        for image in document["images"]:
            name, limbs = image.pop("file_name"), "\n".join(lines[image.pop("id")])
            found[label_file(split, name)] = (short_hash(f"{image} {limbs}"),)
        return found == expected
    except (ThangkaError, KeyError, TypeError, AttributeError):
        return False
