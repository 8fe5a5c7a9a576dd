"""Which files a dataset needs, which of them are out of date, and writing those."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from thangka_data.core.schema import Schema
from thangka_data.dataset import augmented
from thangka_data.dataset.change import Change, require_ours
from thangka_data.dataset.manifest import Files, Manifest, Row
from thangka_data.dataset.painting_files import Job, labels_hash, stage
from thangka_data.dataset.splits_file import dump_splits
from thangka_data.dataset.yolo_lists import stage_yolo_lists
from thangka_data.formats import coco
from thangka_data.formats.dataset_layout import (
    MANIFEST,
    SETTINGS,
    SPLITS,
    SPLITS_FILE,
    VERSION,
    coco_file,
    image_file,
    label_file,
    masked_file,
)
from thangka_data.imaging.images import DECODER_VERSION
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.utils.files import short_hash, size_and_date
from thangka_data.utils.parallel import parallel_map

_BYTES_OF_LABELS = 10_000  # a painting's, in all files
Members = list[tuple[Row, Painting]]


@dataclass
class Plan:
    members: Members
    files: Files = field(default_factory=dict)
    jobs: list[Job] = field(default_factory=list)
    outdated: set[str] = field(default_factory=set)  # the names of the jobs' images
    relabelled: set[str] = field(default_factory=set)  # of those, the ones whose labels are new or have changed
    coco_splits: list[str] = field(default_factory=list)  # whose COCO file is out of date
    unmasked: int = 0  # paintings that lack a masked copy, for want of decoding


def plan(root: Path, members: Members, before: Files, schema: Schema, mask_in_place: bool, fast: bool) -> Plan:
    result, listed = Plan(members), {split: list[str]() for split in SPLITS}

    def is_outdated(path: str, made_from: str) -> bool:
        made = made_from, size_and_date(f"{root}/{path}") if path in before else ""
        result.files[path] = before[path] if made == before.get(path) else made  # the same object saves memory
        return made != before.get(path)

    for row, painting in members:
        labels, has_ignored = labels_hash(painting.labels, schema), bool(painting.labels.ignored)
        painted_over = mask_in_place and has_ignored
        decoder = "" if painting.copyable else f" {DECODER_VERSION}"
        pixels = short_hash(f"{painting.path} {painting.stamp} {painting.size_wh} {painted_over and labels}{decoder}")
        image_path, label_path = image_file(row.split, row.name), label_file(row.split, row.name)
        image, label, masked = is_outdated(image_path, pixels), is_outdated(label_path, labels), False
        if has_ignored and not mask_in_place:
            masked_paths = masked_file(image_path), masked_file(label_path)
            outdated = [path for path in masked_paths if is_outdated(path, short_hash(pixels + labels))]
            masked = bool(outdated)
            if masked and fast:
                masked = False
                result.unmasked += 1
                for path in masked_paths:
                    del result.files[path]
        if image or label or masked:
            result.jobs.append(Job(painting, row.split, row.name, image, label, masked, painted_over))
            result.outdated.add(row.name)
        if before.get(label_path, ())[:1] != (labels,):
            result.relabelled.add(row.name)
        listed[row.split].append(f"{row.name} {labels} {painting.unreviewed} {painting.edited} {painting.labels.tags}")
    for split, lines in listed.items():
        path = coco_file(split)
        result.files[path] = (short_hash(repr((VERSION, schema.document, sorted(lines)))),)
        if result.files[path] != before.get(path) or not (root / path).is_file():
            result.coco_splits.append(split)
    result.files |= dict.fromkeys([SETTINGS, SPLITS_FILE, MANIFEST], ())
    require_ours(root, result.files, before)
    return result


def rehearse(root: Path, plan: Plan, schema: Schema) -> int:
    """How many augmented copies `write` would remove, at most."""
    return augmented.surviving(root, _trained_on(plan) - plan.relabelled - _new_images(plan), schema)[1]


def write(change: Change, plan: Plan, manifest: Manifest, settings: ReadSettings) -> int:
    """Returns how many augmented copies were removed."""
    change.require_space(sum(job.bytes_needed() for job in plan.jobs) + _BYTES_OF_LABELS * len(plan.members))
    altered = _stage_paintings(change, plan, settings)
    kept, removed = augmented.surviving(change.root, _trained_on(plan) - plan.relabelled - altered, settings.schema)
    plan.files |= augmented.stage_survivors(change, kept, manifest.files, settings.schema)
    plan.files |= stage_yolo_lists(change, plan.files, settings.schema)
    for split in plan.coco_splits:
        members = sorted((member for member in plan.members if member[0].split == split), key=lambda m: m[0].name)
        images = ((_entry(row, painting), painting.annotation(settings.schema)) for row, painting in members)
        change.write(coco_file(split), coco.dump(images, settings.schema))
    change.write_if_different(SPLITS_FILE, dump_splits(manifest))
    change.commit(manifest, plan.files)
    return removed


def _trained_on(plan: Plan) -> set[str]:
    return {row.name for row, _ in plan.members if row.split == "train"}


def _new_images(plan: Plan) -> set[str]:
    return {job.name for job in plan.jobs if job.image}


def _stage_paintings(change: Change, plan: Plan, settings: ReadSettings) -> set[str]:
    """Returns the names of the images that differ from those they replace."""
    work = partial(stage, settings, str(change.root), str(change.staging))
    sizes_wh = [job.painting.size_wh for job in plan.jobs if job.decodes()]
    outcomes = parallel_map(work, plan.jobs, "Writing", chunk=32 if sizes_wh else 64, sizes_wh=sizes_wh)
    altered = set()
    for job, (stamps, differs) in zip(plan.jobs, outcomes):
        for path, stamp in stamps.items():
            plan.files[path] = plan.files[path][0], stamp
        if differs:
            altered.add(job.name)
    return altered


def _entry(row: Row, painting: Painting) -> coco.Entry:
    marks = {"unreviewed": painting.unreviewed, "edited": painting.edited}
    return {"file_name": row.name} | {key: True for key, applies in marks.items() if applies}
