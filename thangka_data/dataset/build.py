"""`convert`: making a dataset, or bringing one up to date."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from thangka_data.dataset import contents, source_list
from thangka_data.dataset.change import Change
from thangka_data.dataset.edits import editable_stamps, require_unedited
from thangka_data.dataset.identity import recognise
from thangka_data.dataset.lock import changing, note_conversion, reading, trained_since_conversion
from thangka_data.dataset.manifest import Manifest, Row, Settings
from thangka_data.dataset.migration import load_upgraded
from thangka_data.dataset.options import ConvertOptions, require_effect, resolve
from thangka_data.dataset.results import Conversion, ImageChange
from thangka_data.dataset.rows import fill_in, new_row, reason_to_redraw, take_over_from_datasets
from thangka_data.dataset.split import choose_splits, draw_for
from thangka_data.dataset.splits_file import apply_edits
from thangka_data.errors import ThangkaError, error, has_error
from thangka_data.formats.dataset_layout import AUGMENTED, CACHE, SPLITS, SPLITS_FILE, coco_file
from thangka_data.sources.cache import open_cache
from thangka_data.sources.discover import SourceFiles, discover
from thangka_data.sources.painting import Painting, ReadSettings
from thangka_data.sources.survey import Survey, survey
from thangka_data.utils.report import shareable


def build_dataset(named: Sequence[Path], root: Path, options: ConvertOptions) -> Conversion:
    with reading(root) if options.dry_run else changing(root):
        stamps, manifest = editable_stamps(root), load_upgraded(root)
        require_unedited(root, map(coco_file, (*SPLITS, AUGMENTED)), manifest.checksums)
        apply_edits(root, manifest, restore_rows=options.replace)
        sources = source_list.sources_to_read(named, manifest.sources, root, options.replace)
        paths = list(sources.values())
        settings, read_settings = resolve(options, manifest.settings, paths, root, is_new=not manifest.rows)
        files, found = _survey(named, paths, root, manifest, read_settings, settings, options)
        result = Conversion(root, {}, dict(+found.left_out), [], found.findings, options.fast, options.dry_run)
        if not found.paintings:
            if not has_error(found.findings):
                message = "no source has an image to convert"
                found.findings.append(error("nothing-converted", message).about(str(root)))
            return result
        require_effect(options, draw_for(found.paintings), {painting.split for painting in found.paintings})
        rows, earlier, absent = _recognise(found, files, named, sources, root, manifest, settings, options.replace)
        del files
        result.redrawn = _choose_splits(found, rows, paths, root, manifest, settings)
        members = [(row, painting) for row, painting in zip(rows, found.paintings) if row.state == "present"]
        result.left_out |= +Counter({"that may not enter their val or test": len(rows) - len(members)})
        plan = contents.plan(root, members, manifest.files, read_settings.schema, settings.mask_ignored, options.fast)
        result.changes = _changes(rows, earlier, absent, plan)
        _remember(manifest, rows, absent, settings, options.replace)
        manifest.findings = shareable(found.findings, paths)
        if options.dry_run:
            removed_copies = contents.rehearse(root, plan, read_settings.schema)
        else:
            with Change(root, SPLITS, stamps) as change:
                removed_copies = contents.write(change, plan, manifest, read_settings)
            note_conversion(root)
        result.counts = _counts(members, plan, result.changes) | {"augmented_removed": removed_copies}
        return result


def _survey(
    named: Sequence[Path],
    sources: list[Path],
    root: Path,
    manifest: Manifest,
    read_settings: ReadSettings,
    settings: Settings,
    options: ConvertOptions,
) -> tuple[SourceFiles, Survey]:
    real_root = os.path.realpath(root)
    owned = {f"{real_root}/{path}".replace("/", os.sep) for path in manifest.files}
    files = discover(sources, root, owned)
    if 0 < len(named) < len(sources):
        discover(named, root, owned)  # refuses a mistaken folder, which the earlier sources would hide
    with open_cache(root / CACHE, keep=not options.dry_run) as cache:
        found = survey(files, read_settings, cache, options.fast, settings.unreviewed)
    if both := owned.intersection([*files.label_files, *found.images]):
        raise ThangkaError(f"{min(both)} is both a source and a file that convert may replace; name another --out")
    return files, found


def _recognise(
    found: Survey,
    files: SourceFiles,
    named: Sequence[Path],
    sources: dict[str, Path],
    root: Path,
    manifest: Manifest,
    settings: Settings,
    replace: bool,
) -> tuple[list[Row], list[Row | None], list[Row]]:
    """Each painting's row and the one it had, and the rows of those that are absent. Updates the list of sources."""
    stored, paths = list(sources), list(sources.values())
    new = {position for position, source in enumerate(stored) if source not in manifest.sources}
    unnamed = set(range(len(paths))) - {paths.index(source) for source in set(named).intersection(paths)}
    source_list.require_no_second_labelling(found, paths, unnamed, new)
    if trained_since_conversion(root):
        for row in manifest.rows:
            row.provisional = row.provisional and row.state != "present"
    rows = [new_row(painting, stored) for painting in found.paintings]
    masked = manifest.settings.mask_ignored
    earlier, absent = recognise(found.paintings, rows, manifest.rows, root, settings.encoding, masked)
    manifest.sources = [stored[position] for position in sorted({origin.source for origin in files.origins.values()})]
    if not replace:
        source_list.require_none_lost(absent, manifest.sources, files, found, root)
    fill_in(rows, found.paintings, earlier, absent)
    return rows, earlier, absent


def _choose_splits(
    found: Survey, rows: list[Row], sources: list[Path], root: Path, manifest: Manifest, settings: Settings
) -> str | None:
    """Returns why they were drawn afresh, if they were."""
    reason = reason_to_redraw(root, manifest, settings)
    for row in rows if reason else ():
        row.pinned = row.pinned and (root / SPLITS_FILE).is_file()
        row.split = row.split if row.pinned else ""
    take_over_from_datasets(rows, found.paintings, sources)
    found.findings += choose_splits(found.paintings, rows, found.duplicates, settings)
    return reason


def _changes(rows: list[Row], earlier: list[Row | None], absent: list[Row], plan: contents.Plan) -> list[ImageChange]:
    changes = [ImageChange(row.name, "removed", None, row.stored_split) for row in absent if row.state == "present"]
    for row, old in zip(rows, earlier):
        before = old.stored_split if old is not None and old.state == "present" else None
        if row.state != "present":
            changes += [ImageChange(row.name, "removed", None, before)] if before else []
        elif before != row.split:
            changes.append(ImageChange(row.name, "moved" if before else "added", row.split, before))
        elif row.name in plan.outdated:
            changes.append(ImageChange(row.name, "rewritten", row.split, before))
    return changes


def _remember(manifest: Manifest, rows: list[Row], absent: list[Row], settings: Settings, replace: bool) -> None:
    """An absent painting keeps its row in splits.csv, unless its source was dropped."""
    for row in absent:
        if replace and row.source not in manifest.sources:
            row.state = "dropped"
        elif row.state == "present":
            row.state = "left out"
    manifest.rows, manifest.settings = rows + absent, settings
    for row in manifest.rows:
        row.moved_from = ""


def _counts(members: list[tuple[Row, Painting]], plan: contents.Plan, changes: list[ImageChange]) -> dict[str, int]:
    sizes, paintings = Counter(row.split for row, _ in members), [painting for _, painting in members]
    return {
        "images": len(members),
        **{split: sizes[split] for split in SPLITS},
        "written": len(plan.jobs),
        "unchanged": len(members) - len(plan.jobs),
        "removed": sum(change.action == "removed" for change in changes),
        "stated": sum(painting.split == row.split for row, painting in members),
        "unreviewed": sum(painting.unreviewed for painting in paintings),
        "background": sum(not painting.labels.limbs for painting in paintings),
        "partly_labelled": sum(bool(p.labels.unlabelled_parts or p.labels.unlabelled_joints) for p in paintings),
        "unmasked": plan.unmasked,
    }
