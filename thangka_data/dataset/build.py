"""`convert`: making a dataset, or bringing one up to date."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from thangka_data.dataset import augmented
from thangka_data.dataset.change import Change
from thangka_data.dataset.identity import recognise
from thangka_data.dataset.lock import changing
from thangka_data.dataset.manifest import Manifest, Record, load_manifest
from thangka_data.dataset.painting_files import Job, size_and_date, stage
from thangka_data.dataset.split import assign_splits
from thangka_data.dataset.splits_file import apply_edits, dump_splits
from thangka_data.errors import ThangkaError, error, has_error
from thangka_data.formats import coco
from thangka_data.formats.dataset_layout import (
    MANIFEST,
    SETTINGS,
    SPLITS,
    SPLITS_FILE,
    WORK_FOLDER,
    coco_file,
    image_file,
    label_file,
)
from thangka_data.sources.cache import open_cache
from thangka_data.sources.discover import discover
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.sources.results import FAST_NOTE
from thangka_data.sources.survey import Survey, survey
from thangka_data.utils.files import short_hash
from thangka_data.utils.parallel import parallel_map
from thangka_data.utils.report import Report, counted, left_out_lines, shareable

_LISTS = [*map(coco_file, SPLITS), SETTINGS, SPLITS_FILE, MANIFEST]


@dataclass(frozen=True)
class BuildOptions:
    val: float | None = None  # None: as in the previous run
    test: float | None = None
    seed: int | None = None
    fast: bool = False
    mask_ignored: bool = False
    unreviewed: bool = False


def build_dataset(sources: Sequence[Path], out: Path, settings: ReadSettings, options: BuildOptions) -> Report:
    with changing(out):
        manifest = load_manifest(out)
        found = _survey(sources, out, manifest, settings, options)
        report = Report(found.findings, left_out_lines(found.left_out) + ([FAST_NOTE] if options.fast else []))
        if not found.paintings:
            report.lines.append("Nothing was written.")
            if not has_error(report.findings):
                report.findings.append(error("nothing-converted", "no source has an image to convert").about(str(out)))
            return report
        records = _place(found, out, manifest, options, report)
        manifest.findings = shareable(report.findings, sources)
        change = Change(out, SPLITS)
        try:
            _write(change, found.paintings, records, manifest, settings, options.mask_ignored, report)
        finally:
            change.abandon()
        return report


def _survey(
    sources: Sequence[Path], out: Path, manifest: Manifest, settings: ReadSettings, options: BuildOptions
) -> Survey:
    real_out = os.path.realpath(out)
    owned = {f"{real_out}/{path}".replace("/", os.sep) for path in manifest.files}
    files = discover(sources, out, owned)
    with open_cache(out / WORK_FOLDER / "cache.sqlite") as cache:
        found = survey(files, settings, cache, options.fast, options.unreviewed)
    if both := owned.intersection([*files.label_files, *found.images]):
        raise ThangkaError(f"{min(both)} is both a source and a file that convert may replace; name another --out")
    return found


def _place(found: Survey, out: Path, manifest: Manifest, options: BuildOptions, report: Report) -> list[Record]:
    """Give each painting its name and split, and bring the manifest's memory up to date."""
    given = {"val": options.val, "test": options.test}
    shares = manifest.shares | {split: share for split, share in given.items() if share is not None}
    seed = manifest.seed if options.seed is None else options.seed
    if sum(shares.values()) >= 1:
        raise ThangkaError(f"--val {shares['val']} and --test {shares['test']} leave nothing for training; lower them")
    has_file = (out / SPLITS_FILE).is_file()
    if manifest.records and has_file:
        apply_edits(out / SPLITS_FILE, manifest.records)
    records, absent = recognise(found.paintings, manifest.records)
    if manifest.records and (not has_file or (shares, seed) != (manifest.shares, manifest.seed)):
        why = "--val, --test or --seed changed" if has_file else f"{SPLITS_FILE} is gone"
        report.lines.append(f"Splits were drawn afresh, because {why}: earlier models may have trained on any image.")
        for record in records:
            record.pinned &= has_file
            record.split = record.split if record.pinned else ""
        absent = [record for record in absent if record.pinned]
    manifest.shares, manifest.seed, manifest.records = shares, seed, records + absent
    report.findings += assign_splits(found.paintings, records, found.duplicates, manifest)
    return records


def _write(
    change: Change,
    paintings: list[Painting],
    records: list[Record],
    manifest: Manifest,
    settings: ReadSettings,
    mask_ignored: bool,
    report: Report,
) -> None:
    before, files, jobs = manifest.files, dict[str, list[str]](), []

    def outdated(path: str, made_from: str) -> str | None:
        files[path] = [made_from, size_and_date(f"{change.root}/{path}") if path in before else ""]
        return None if files[path] == before.get(path) else path

    for painting, record in zip(paintings, records):
        labels, masked = short_hash(repr(painting.labels)), mask_ignored and bool(painting.labels.ignored)
        pixels = short_hash(f"{painting.path} {painting.stamp} {painting.size_wh} {masked and labels}")
        image = outdated(image_file(record.split, record.name), pixels)
        label = outdated(label_file(record.split, record.name), labels)
        if image or label:
            jobs.append(Job(painting, image, label, masked))
    change.require_ours([*files, *_LISTS], before)
    change.require_space(sum(job.painting.bytes_needed() for job in jobs if job.image) + 10_000 * len(paintings))
    altered = {path for path, made in files.items() if path in before and before[path][:1] != made[:1]}
    write = partial(stage, settings, str(change.root), str(change.staging))
    sizes_wh = [job.painting.size_wh for job in jobs if job.masked or not job.painting.copyable]
    outcomes = parallel_map(write, jobs, "Writing", chunk=4 if sizes_wh else 64, sizes_wh=sizes_wh)
    for job, (written, differs) in zip(jobs, outcomes):
        for path, stamp in written.items():
            files[path][1] = stamp
        if job.image:
            (altered.add if differs else altered.discard)(job.image)
    trained = [record.name for record in records if record.split == "train"]
    unchanged = {name for name in trained if altered.isdisjoint([image_file("train", name), label_file("train", name)])}
    copies, dropped = augmented.surviving(change, unchanged, settings.schema)
    files |= {
        path: []
        for path in [*_LISTS, *augmented.stage_lists(change, [c.name for c in copies], copies, settings.schema)]
    }
    for split in SPLITS:
        members = sorted((r.name, index) for index, r in enumerate(records) if r.split == split)
        entries = (
            (
                {"file_name": name} | ({"unreviewed": True} if paintings[index].unreviewed else {}),
                paintings[index].annotation(settings.schema),
            )
            for name, index in members
        )
        change.write(coco_file(split), coco.dump(entries, settings.schema))
    manifest.files = files
    change.write(SPLITS_FILE, [dump_splits(records)])
    change.write(MANIFEST, [manifest.dump()])
    change.commit(before.keys() - files.keys())
    sizes = Counter(record.split for record in records)
    removed = sum(path.startswith("images/") for path in before.keys() - files.keys()) - dropped
    report.lines[:0] = [
        f"{change.root}: {counted(len(records), 'image')} ({', '.join(f'{sizes[s]:,} {s}' for s in SPLITS)}); "
        f"{len(jobs):,} written, {len(records) - len(jobs):,} unchanged, {removed:,} removed.",
        *_remarks(paintings, dropped, mask_ignored),
    ]


def _remarks(paintings: list[Painting], dropped: int, mask_ignored: bool) -> list[str]:
    ignoring = 0 if mask_ignored else sum(bool(painting.labels.ignored) for painting in paintings)
    partial_labels = sum(bool(p.labels.unlabelled_parts or p.labels.unlabelled_joints) for p in paintings)
    remarks = {
        "Augmented copies removed because their paintings changed or left train: {:,}.": dropped,
        "YOLO has no ignore regions, so other trainers take them for background in {:,} of the images; "
        "--mask-ignored paints them out.": ignoring,
        "{:,} of the images leave parts or joints unlabelled. The COCO files say which; YOLO cannot.": partial_labels,
    }
    return [text.format(number) for text, number in remarks.items() if number]
