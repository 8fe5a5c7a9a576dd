"""`augment`: replacing a dataset's augmented copies, or previewing them."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np

from thangka_data.augment.augmenter import CopyMaker
from thangka_data.augment.recipe import Recipe
from thangka_data.augment.results import Augmentation, Preview
from thangka_data.core.packing import pack
from thangka_data.core.schema import Schema
from thangka_data.dataset import augmented
from thangka_data.dataset.augmented import AugmentedCopy
from thangka_data.dataset.change import Change, require_ours
from thangka_data.dataset.edits import editable_stamps, require_unedited
from thangka_data.dataset.folder import PackedSplit, load_split
from thangka_data.dataset.lock import changing
from thangka_data.dataset.manifest import Files
from thangka_data.dataset.migration import load_upgraded
from thangka_data.dataset.painting_files import masked_files
from thangka_data.dataset.pictures import masked_side
from thangka_data.dataset.splits_file import require_applied
from thangka_data.dataset.yolo_lists import stage_yolo_lists
from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.formats import yolo
from thangka_data.formats.augmented_copies import copy_name, marked
from thangka_data.formats.dataset_layout import AUGMENTED, MANIFEST, VERSION, coco_file, image_file, label_file
from thangka_data.imaging.drawing import captioned, contact_sheet, draw_skeletons, save_preview
from thangka_data.imaging.images import encode_image, fitted_size, resize, size_of
from thangka_data.imaging.limits import within_memory
from thangka_data.utils.files import short_hash, size_and_date
from thangka_data.utils.parallel import parallel_map

_LOG = "finished.jsonl"  # in the staging folder
_COPY = msgspec.json.Decoder(AugmentedCopy)
_PREVIEWED, _TILE_SIDE = 8, 480
_CAPTIONS = {"robes": "robe", "cyclegan": "CycleGAN", "wear": "wear", "transforms": "transforms", "classic": "classic"}
_BYTES_A_PIXEL = 0.7  # generous for a JPEG of quality 92, and for some a masked copy


def _stage(maker: CopyMaker, change: Change, job: tuple[int, int, str]) -> bytes | Finding:
    """Returns the copy's line for the log."""
    index, copy, name = job
    sample = maker.samples[index]
    try:
        with within_memory(sample.annotation.size_wh):
            (pixels, annotation), provenance = maker.make(index, copy)
            contents = {image_file(AUGMENTED, name): marked(encode_image(pixels))}
            if len(annotation.ignore_xyxy):
                small = resize(pixels, fitted_size(annotation.size_wh, masked_side(annotation.size_wh)))
                contents |= masked_files(AUGMENTED, name, small, annotation)
    except (ThangkaError, OSError) as cause:
        return refusal(cause, str(sample.path))
    contents[label_file(AUGMENTED, name)] = yolo.dump(annotation)
    change.write_all(contents)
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
        require_applied(root)
        change, files, counts, schema = _stage_all(root, recipe, copies, seed, workers, findings)
        applied = bool(files or not copies)
        if applied:
            manifest = load_upgraded(root)  # only now, since it takes more memory than the labels
            files |= {path: made for path, made in manifest.files.items() if not augmented.is_augmented(path)}
            files |= stage_yolo_lists(change, files, schema)
            manifest.augment_options = {"--copies": copies, "--seed": seed} | recipe.options() if copies else {}
            change.commit(manifest, files)
        change.abandon()
    return Augmentation(root, counts, recipe.names(), list(dict.fromkeys(findings)), applied)


def _require_free(root: Path, names: Iterable[str]) -> None:
    """Before the work is done: nothing of anyone's stands in the way of these copies."""
    manifest = load_upgraded(root)
    require_unedited(root, [coco_file(AUGMENTED)], manifest.checksums)
    require_ours(root, (path for name in names for path in augmented.files_of(name, True)), manifest.files)


def _stage_all(
    root: Path, recipe: Recipe, copies: int, seed: int, workers: int | None, findings: list[Finding]
) -> tuple[Change, Files, dict[str, int], Schema]:
    """Returns the files that are staged, and the counts. Adds to `findings`."""
    stamps, split = editable_stamps(root), PackedSplit(root, "train")
    jobs = [
        (index, copy, copy_name(entry.file_name, copy))
        for index, entry in enumerate(split.entries)
        for copy in range(copies)
    ]
    _require_free(root, (name for *_, name in jobs))
    change = Change(root, [AUGMENTED], stamps, _job_token(recipe, seed, copies, root, split))
    with open(change.staging / _LOG, "a+b") as file:
        log = _Log(file)
        waiting = [job for job in jobs if job[-1] not in log.offsets]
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
        files = augmented.stage_coco(change, map(log.read, names), split.schema) if names else {}
    return change, files, {"images": len(names), "resumed": len(jobs) - len(waiting)}, split.schema


def _effects_in(provenance: dict[str, Any]) -> str:
    return " + ".join(caption for key, caption in _CAPTIONS.items() if provenance.get(key)) or "unchanged"


def draw_preview(root: Path, recipe: Recipe, seed: int, out: Path, skeletons: bool) -> Preview:
    recipe, findings = recipe.prepared()
    schema, samples = load_split(root, "train")
    maker, pictures = CopyMaker(samples, schema, recipe, seed), []
    for index in np.random.default_rng(seed).permutation(len(samples))[:_PREVIEWED].tolist():
        sample = samples[index]
        try:
            with within_memory(sample.annotation.size_wh):
                before, (after, done) = (sample.read().pixels, sample.annotation), maker.make(index, 0)
                for (pixels, labels), caption in ((before, sample.path.name), (after, _effects_in(done))):
                    if skeletons:
                        pixels = draw_skeletons(pixels, labels, schema, _TILE_SIDE)
                    pictures.append(captioned(resize(pixels, fitted_size(size_of(pixels), _TILE_SIDE)), [caption]))
        except (ThangkaError, OSError) as cause:
            findings.append(refusal(cause, str(sample.path)))
    if pictures:
        save_preview(out, contact_sheet(pictures, 4))
    return Preview(out, {"images": len(pictures) // 2}, findings)
