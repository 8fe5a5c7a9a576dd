"""Which files a dataset needs, which of them are out of date, and writing those."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from pathlib import Path

from thangka_data.core.schema import Schema
from thangka_data.dataset import augmented
from thangka_data.dataset.card import Labels
from thangka_data.dataset.change import Change, require_ours
from thangka_data.dataset.content_hash import Digest
from thangka_data.dataset.manifest import Files, Manifest, Row
from thangka_data.dataset.painting_files import Job, labels_hash, stage
from thangka_data.dataset.pictures import EarlyPictures
from thangka_data.dataset.splits_file import dump_splits
from thangka_data.dataset.yolo_lists import stage_yolo_lists
from thangka_data.formats import coco
from thangka_data.formats.dataset_layout import (
    AUGMENTED,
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


def plan(root: Path, members: Members, before: Files, schema: Schema, mask_in_place: bool, make_masked: bool) -> Plan:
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
            if masked and not make_masked:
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


def write(change: Change, plan: Plan, manifest: Manifest, settings: ReadSettings, early: EarlyPictures) -> int:
    """Returns how many augmented copies were removed."""
    schema, needed = settings.schema, sum(job.bytes_needed() for job in plan.jobs) - early.bytes_held()
    change.require_space(max(0, needed) + _BYTES_OF_LABELS * len(plan.members))
    # The COCO files are written while the workers are busy with the paintings.
    steps = zip_longest(_stage_paintings(change, plan, settings, early), _stage_coco(change, plan, schema))
    altered = {name for name, _ in steps if name}
    kept, removed = augmented.surviving(change.root, _trained_on(plan) - plan.relabelled - altered, schema)
    plan.files |= augmented.stage_survivors(change, kept, manifest.files, schema)
    plan.files |= stage_yolo_lists(change, plan.files, schema)
    change.write_if_different(SPLITS_FILE, dump_splits(manifest))
    by_split = {split: [painting.labels for row, painting in plan.members if row.split == split] for split in SPLITS}
    by_split[AUGMENTED] = [copy.labels for copy in kept]
    change.commit(manifest, plan.files, Labels(schema, by_split, [copy.provenance_json for copy in kept]))
    return removed


def _trained_on(plan: Plan) -> set[str]:
    return {row.name for row, _ in plan.members if row.split == "train"}


def _new_images(plan: Plan) -> set[str]:
    return {job.name for job in plan.jobs if job.image}


def _stage_paintings(change: Change, plan: Plan, settings: ReadSettings, early: EarlyPictures) -> Iterator[str | None]:
    """Yields once for each job: its name, if its image differs from the one that it replaces."""
    work = partial(stage, settings, early, str(change.root), str(change.staging))
    sizes_wh = [job.painting.size_wh for job in plan.jobs if job.decodes()]
    outcomes = parallel_map(work, plan.jobs, "Writing", chunk=32 if sizes_wh else 64, sizes_wh=sizes_wh)
    for staged, job in zip(outcomes, plan.jobs):
        for path, stamp in staged.stamps.items():
            plan.files[path] = plan.files[path][0], stamp
        if job.image:
            path = image_file(job.split, job.name)
            change.digests[path] = Digest(staged.stamps[path], staged.digest)
        yield job.name if staged.differs else None


def _stage_coco(change: Change, plan: Plan, schema: Schema) -> Iterator[None]:
    """Yields about once for each painting."""
    for split in plan.coco_splits:
        members = sorted((member for member in plan.members if member[0].split == split), key=lambda m: m[0].name)
        with open(change.staging / coco_file(split), "wb") as file:
            for piece in coco.dump_packed(((coco_entry(row.name, p), p.labels) for row, p in members), schema):
                file.write(piece)
                yield


def coco_entry(name: str, painting: Painting) -> coco.Entry:
    marks = {"unreviewed": painting.unreviewed, "edited": painting.edited}
    return {"file_name": name} | {key: True for key, applies in marks.items() if applies}
