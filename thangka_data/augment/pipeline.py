"""`augment`: replacing a dataset's augmented copies, or previewing them."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np

from thangka_data.augment.augmenter import CopyMaker
from thangka_data.augment.recipe import Recipe
from thangka_data.augment.results import Augmentation, Preview
from thangka_data.core.packing import pack
from thangka_data.dataset import augmented
from thangka_data.dataset.augmented import AugmentedCopy
from thangka_data.dataset.change import Change
from thangka_data.dataset.folder import PackedSplit, load_split
from thangka_data.dataset.lock import changing
from thangka_data.dataset.manifest import VERSION, load_manifest
from thangka_data.dataset.painting_files import size_and_date
from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.formats import yolo
from thangka_data.formats.dataset_layout import AUGMENTED, MANIFEST, coco_file, image_file, label_file
from thangka_data.imaging.drawing import contact_sheet, draw_skeletons, save_preview
from thangka_data.imaging.images import encode_image
from thangka_data.utils.files import short_hash
from thangka_data.utils.parallel import parallel_map

_LOG = "finished.jsonl"  # in the staging folder
_COPY = msgspec.json.Decoder(AugmentedCopy)
_PREVIEWED = 8
_BYTES_A_PIXEL = 0.5  # generous for a JPEG of quality 92


def _name(source_name: str, copy: int) -> str:
    return f"{os.path.splitext(source_name)[0]}_aug{copy + 1}.jpg"


def _stage(maker: CopyMaker, change: Change, job: tuple[int, int, str]) -> bytes | Finding:
    """Returns the copy's line for the log."""
    index, copy, name = job
    try:
        (pixels, annotation), provenance = maker.make(index, copy)
        data = encode_image(pixels)
    except (ThangkaError, OSError) as cause:
        return refusal(cause, str(maker.samples[index].path))
    change.write(image_file(AUGMENTED, name), [data])
    change.write(label_file(AUGMENTED, name), [yolo.dump(annotation)])
    return msgspec.json.encode(AugmentedCopy(name, pack(annotation), msgspec.Raw(msgspec.json.encode(provenance))))


def _job_token(recipe: Recipe, seed: int, copies: int, root: Path, split: PackedSplit) -> str:
    """Of everything that the copies depend on: only the very same job is resumed."""
    files = [f"{root}/{MANIFEST}", f"{root}/{coco_file('train')}"]
    files += [f"{split.folder}/{entry.file_name}" for entry in split.entries]
    if recipe.robe and recipe.robe.folder:
        files += [f"{recipe.robe.folder}/{name}" for name in recipe.textures]
    return short_hash(repr((VERSION, recipe, seed, copies, list(map(size_and_date, files)))))


class _Log:
    """A line for each copy that is whole. It is what an interrupted run resumes from, and it spares the memory."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.offsets = dict[str, int]()
        file.seek(0)
        while line := file.readline():
            with suppress(msgspec.DecodeError):  # a line that was cut off
                self.offsets[_COPY.decode(line).name] = file.tell() - len(line)

    def add(self, name: str, line: bytes) -> None:
        self.file.write(b"\n" + line)
        self.file.flush()
        self.offsets[name] = self.file.tell() - len(line)

    def read(self, name: str) -> AugmentedCopy:
        self.file.seek(self.offsets[name])
        return _COPY.decode(self.file.readline())


def augment_dataset(root: Path, recipe: Recipe, copies: int, seed: int, workers: int | None = None) -> Augmentation:
    """Replace the dataset's augmented copies by `copies` new ones of each training image."""
    if not (root / MANIFEST).is_file():
        raise ThangkaError(f"{root} is no dataset: it lacks {MANIFEST}; make one with `thangka convert`")
    recipe, findings = recipe.prepared()
    with changing(root):
        manifest, split = load_manifest(root), PackedSplit(root, "train")
        jobs = [
            (index, copy, _name(entry.file_name, copy))
            for index, entry in enumerate(split.entries)
            for copy in range(copies)
        ]
        change = Change(root, [AUGMENTED], _job_token(recipe, seed, copies, root, split))
        change.require_ours(augmented.files_of([name for *_, name in jobs]), manifest.files)
        with open(change.staging / _LOG, "a+b") as file:
            log = _Log(file)
            resumed = len(log.offsets)
            waiting = [(index, copy, name) for index, copy, name in jobs if name not in log.offsets]
            sizes = [split.labels[index].size_wh for index, *_ in waiting]
            change.require_space(int(_BYTES_A_PIXEL * sum(width * height for width, height in sizes)))
            stage = partial(_stage, CopyMaker(split, split.schema, recipe, seed), change)
            outcomes = parallel_map(stage, waiting, "Augmenting", workers=workers, chunk=6, sizes_wh=sizes)
            for outcome, (*_, name) in zip(outcomes, waiting):
                if isinstance(outcome, Finding):
                    findings.append(outcome)
                else:
                    log.add(name, outcome)
            names = [name for *_, name in jobs if name in log.offsets]
            files = augmented.stage_lists(change, names, map(log.read, names), split.schema)
        applied = bool(names or not copies)
        if applied:
            removals = {path for path in manifest.files if augmented.holds(path)}.difference(files)
            manifest.files = {path: made for path, made in manifest.files.items() if path not in removals}
            manifest.files |= {path: [] for path in files}
            change.write(MANIFEST, [manifest.dump()])
            change.commit(removals)
        change.abandon()
    counts = {"images": len(names), "resumed": resumed}
    return Augmentation(root, counts, recipe.names(), list(dict.fromkeys(findings)), applied)


def draw_preview(root: Path, recipe: Recipe, seed: int, out: Path) -> Preview:
    recipe, findings = recipe.prepared()
    schema, samples = load_split(root, "train")
    maker, pictures = CopyMaker(samples, schema, recipe, seed), []
    for index in np.random.default_rng(seed).permutation(len(samples))[:_PREVIEWED].tolist():
        try:
            pair = (samples[index].read().pixels, samples[index].annotation), maker.make(index, 0)[0]
            pictures += [draw_skeletons(pixels, labels, schema) for pixels, labels in pair]
        except (ThangkaError, OSError) as cause:
            findings.append(refusal(cause, str(samples[index].path)))
    if pictures:
        save_preview(out, contact_sheet(pictures, 4))
    return Preview(out, {"images": len(pictures) // 2}, findings)
