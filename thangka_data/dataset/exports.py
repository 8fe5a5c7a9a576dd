"""`convert --to mmpose` and `--to huggingface`: a dataset, with its splits and copies, for another trainer."""

import json
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from thangka_data.dataset.build import build_dataset
from thangka_data.dataset.card import data_card, labels_of
from thangka_data.dataset.content_hash import content_hash
from thangka_data.dataset.export_folder import replacing, require_replaceable
from thangka_data.dataset.folder import PackedSplit
from thangka_data.dataset.lock import reading
from thangka_data.dataset.manifest import load_manifest
from thangka_data.dataset.options import ConvertOptions
from thangka_data.dataset.results import DatasetExport
from thangka_data.dataset.splits_file import require_applied
from thangka_data.formats import huggingface, mmpose
from thangka_data.formats.dataset_layout import AUGMENTED, MANIFEST, README, SPLITS, WORK_FOLDER, coco_file, image_file
from thangka_data.utils.files import read_json
from thangka_data.utils.parallel import progress

Transfer = Callable[[Path, Path], object]


def export_dataset(sources: Sequence[Path], out: Path, to: str, options: ConvertOptions) -> DatasetExport:
    """A dataset goes as it is, unless options are given. Other sources are made into one first."""
    result = DatasetExport(out, {}, {}, [], options.dry_run)
    is_dataset = len(sources) == 1 and (sources[0] / MANIFEST).is_file()
    if is_dataset and options == ConvertOptions(dry_run=options.dry_run):
        with reading(sources[0]):
            require_applied(sources[0])
            splits = _splits(sources[0])
            result.counts = _counts(splits)
            if options.dry_run:
                require_replaceable(out, sources)
                return result
            with replacing(out, sources) as folder:
                result.content_hash = _write(sources[0], splits, folder, to, shutil.copyfile)
        return result
    options = replace(options, masked_copies=False)
    if options.dry_run:
        require_replaceable(out, sources)
        made = build_dataset(sources, out / WORK_FOLDER / "none", options)
    else:
        with replacing(out, sources) as folder:
            made = build_dataset(sources, folder.with_name("dataset"), options)
            if made.counts:
                result.content_hash = _write(made.out, _splits(made.out), folder, to, Path.rename)
    result.counts = {split: made.counts[split] for split in SPLITS if made.counts.get(split)}
    result.left_out, result.findings = made.left_out, made.findings
    return result


def _splits(root: Path) -> dict[str, PackedSplit]:
    names = (*SPLITS, AUGMENTED) if (root / coco_file(AUGMENTED)).is_file() else SPLITS
    return {name: PackedSplit(root, name) for name in names}


def _counts(splits: dict[str, PackedSplit]) -> dict[str, int]:
    return {name: len(split) for name, split in splits.items() if split}


def _write(root: Path, splits: dict[str, PackedSplit], out: Path, to: str, transfer: Transfer) -> str:
    """Returns the content hash."""
    manifest, labels = load_manifest(root), labels_of(splits)
    manifest.content_hash = content_hash(root)
    filled = {name: split for name, split in splits.items() if split}
    if to == "mmpose":
        (out / coco_file("train")).parent.mkdir()
        for name in splits:
            document = mmpose.from_coco(read_json(root / coco_file(name)))
            (out / coco_file(name)).write_text(json.dumps(document), "ascii")
        (out / mmpose.METAINFO).write_bytes(mmpose.dump_metainfo(labels.schema))
        (out / mmpose.CONFIG).write_bytes(mmpose.dump_config(labels.schema, filled))
        folders = {name: out / image_file(name, "") for name in filled}
        card = data_card(labels, manifest, mmpose.FILES)
    else:
        folders = {name: out / huggingface.split_name(name) for name in filled}
        for name, split in filled.items():
            folders[name].mkdir()
            images = ((e.file_name, sample.annotation, e.unreviewed) for e, sample in zip(split.entries, split))
            huggingface.write_metadata(folders[name] / huggingface.METADATA, images, split.schema)
        card = huggingface.front_matter(labels.schema, filled) + data_card(labels, manifest, huggingface.FILES)
    (out / README).write_bytes(card.encode())
    for name, split in filled.items():
        folders[name].mkdir(parents=True, exist_ok=True)
        for entry in progress(split.entries, f"Writing {name}", len(split)):
            transfer(split.folder / entry.file_name, folders[name] / entry.file_name)
    return manifest.content_hash
