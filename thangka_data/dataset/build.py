"""`convert`: making a dataset, or bringing one up to date."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from thangka_data.dataset import contents, source_list
from thangka_data.dataset.change import Change
from thangka_data.dataset.edits import editable_stamps, require_unedited
from thangka_data.dataset.identity import recognise
from thangka_data.dataset.lock import changing, note_conversion, reading, trained_since_conversion
from thangka_data.dataset.manifest import Row, Splitting
from thangka_data.dataset.migration import load_upgraded
from thangka_data.dataset.options import ConvertOptions, require_effect, resolve
from thangka_data.dataset.pictures import EarlyPictures, early_folder
from thangka_data.dataset.results import Conversion, ImageChange
from thangka_data.dataset.rows import fill_in, new_row, take_over_from_datasets
from thangka_data.dataset.split import Draw, choose_splits
from thangka_data.dataset.splits_file import apply_edits
from thangka_data.dataset.stored_findings import stored_findings
from thangka_data.errors import ThangkaError, error, has_error
from thangka_data.formats.dataset_layout import AUGMENTED, CACHE, README, SPARE_CARD, SPLITS, SPLITS_FILE, coco_file
from thangka_data.sources.cache import open_cache
from thangka_data.sources.discover import discover
from thangka_data.sources.painting import Painting
from thangka_data.sources.survey import Survey, survey


def build_dataset(named: Sequence[Path], root: Path, options: ConvertOptions) -> Conversion:
    """`named` are the sources given this time."""
    if options.dry_run:
        with reading(root):
            return _Build(named, root, options, None).run()
    with changing(root), early_folder(root) as early:
        return _Build(named, root, options, early).run()


class _Build:
    """`manifest` starts as the last run left it, with the user's edits, and is brought up to date step by step."""

    def __init__(self, named: Sequence[Path], root: Path, options: ConvertOptions, early: Path | None) -> None:
        self.named, self.root, self.options = named, root, options
        self.stamps = editable_stamps(root)
        self.manifest = manifest = load_upgraded(root)
        require_unedited(root, map(coco_file, (*SPLITS, AUGMENTED)), manifest.checksums)
        apply_edits(root, manifest, restore_rows=options.replace)
        sources = source_list.sources_to_read(named, manifest.sources, root, options.replace)
        self.stored_sources, self.sources = list(sources), list(sources.values())
        self.before = manifest.settings
        self.settings, self.read_settings = resolve(options, self.before, self.sources, root, is_new=not manifest.rows)
        self.masked_copies = options.masked_copies and not options.fast
        schema, mask_in_place = self.read_settings.schema, self.settings.mask_ignored
        self.early = early and EarlyPictures(early, schema, mask_in_place, self.masked_copies)  # None in a dry run

    def run(self) -> Conversion:
        root, options, schema = self.root, self.options, self.read_settings.schema
        found, label_folders, sources_in_use = self._survey()
        result = Conversion(root, {}, dict(+found.left_out), [], found.findings, options.fast, options.dry_run)
        if not found.paintings:
            if not has_error(found.findings):
                message = "no source has an image to convert"
                found.findings.append(error("nothing-converted", message).about(str(root)))
            return result
        draw = Draw.of(found.paintings)
        require_effect(options, draw)
        self._refuse_second_labelling(found)
        rows, earlier, absent = self._recognise(found.paintings)
        if not options.replace:
            source_list.require_none_lost(absent, sources_in_use, label_folders, found.left_out_stems, root)
        result.redrawn = self._forget_splits(rows)
        take_over_from_datasets(rows, found.paintings, self.sources)
        found.findings += choose_splits(found.paintings, rows, found.duplicates, self.settings)
        members = [(row, painting) for row, painting in zip(rows, found.paintings) if row.state == "present"]
        if len(members) < len(rows):
            result.left_out["that may not enter their split"] = len(rows) - len(members)
        plan = contents.plan(root, members, self.manifest.files, schema, self.settings.mask_ignored, self.masked_copies)
        result.changes = _changes(rows, earlier, absent, plan)
        self._remember(rows, absent, sources_in_use)
        names = {painting.shown: row.name for row, painting in members}
        stored_path = partial(source_list.relative_to_dataset, root=root)
        self.manifest.findings = stored_findings(found.findings, self.sources, names, stored_path)
        counts = _counts(plan, result.changes)
        copied = len(found.duplicates)
        self.manifest.splitting = Splitting(counts["stated"], draw.splits, copied, options.fast, counts["unreviewed"])
        result.counts = counts | {"augmented_removed": self._write(plan)}
        if not options.dry_run:
            result.content_hash = self.manifest.content_hash
            result.card = root / (README if README in self.manifest.files else SPARE_CARD)
        return result

    def _survey(self) -> tuple[Survey, set[str], list[str]]:
        """Also returns the folders of the label files, and the sources that have any, as they are stored."""
        real_root = os.path.realpath(self.root)
        owned = {f"{real_root}/{path}".replace("/", os.sep) for path in self.manifest.files}
        files = discover(self.sources, self.root, owned)
        if 0 < len(self.named) < len(self.sources):
            discover(self.named, self.root, owned)  # refuses a mistaken folder, which the earlier sources would hide
        with open_cache(self.root / CACHE, keep=not self.options.dry_run) as cache:
            decode = self.early.decode if self.early else None
            found = survey(files, self.read_settings, cache, self.options.fast, self.settings.unreviewed, decode)
        if both := owned.intersection([*files.label_files, *found.images]):
            raise ThangkaError(f"{min(both)} is both a source and a file that convert may replace; name another --out")
        positions = sorted({origin.source for origin in files.origins.values()})
        return found, set(map(os.path.dirname, files.label_files)), [self.stored_sources[p] for p in positions]

    def _refuse_second_labelling(self, found: Survey) -> None:
        named, remembered = set(self.named), set(self.manifest.sources)
        unnamed = {position for position, source in enumerate(self.sources) if source not in named}
        new = {position for position, source in enumerate(self.stored_sources) if source not in remembered}
        source_list.require_no_second_labelling(found, self.sources, unnamed, new)

    def _recognise(self, paintings: list[Painting]) -> tuple[list[Row], list[Row | None], list[Row]]:
        """Each painting's row and the one it had, and the rows of those that are absent."""
        remembered = self.manifest.rows
        if trained_since_conversion(self.root):
            for row in remembered:
                row.provisional = row.provisional and row.state != "present"
        rows = [new_row(painting, self.stored_sources) for painting in paintings]
        encoding, masked = self.settings.encoding, self.before.mask_ignored
        earlier, absent = recognise(paintings, rows, remembered, self.root, encoding, masked)
        fill_in(rows, paintings, earlier, absent)
        return rows, earlier, absent

    def _forget_splits(self, rows: list[Row]) -> str | None:
        """If there is a reason to draw them afresh, which is returned."""
        if not self.manifest.rows:
            return None
        has_file = (self.root / SPLITS_FILE).is_file()
        now, before = ((settings.val, settings.test, settings.seed) for settings in (self.settings, self.before))
        if has_file and now == before:
            return None
        for row in rows:
            row.pinned = row.pinned and has_file
            if not row.pinned:
                row.split, row.moved_from = "", ""
        return "--val, --test or --seed changed" if has_file else f"{SPLITS_FILE} is gone"

    def _remember(self, rows: list[Row], absent: list[Row], sources: list[str]) -> None:
        """An absent painting keeps its row in splits.csv, unless its source was dropped."""
        kept = set(sources)
        for row in absent:
            if self.options.replace and row.source not in kept:
                row.state = "dropped"
            elif row.state == "present":
                row.state = "left out"
        self.manifest.rows = rows + absent
        for row in self.manifest.rows:
            row.moved_from = ""
        self.manifest.sources = sources
        self.manifest.settings = self.settings

    def _write(self, plan: contents.Plan) -> int:
        """Returns how many augmented copies go."""
        if not self.early:
            return contents.rehearse(self.root, plan, self.read_settings.schema)
        with Change(self.root, SPLITS, self.stamps) as change:
            removed = contents.write(change, plan, self.manifest, self.read_settings, self.early)
        note_conversion(self.root)
        return removed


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


def _counts(plan: contents.Plan, changes: list[ImageChange]) -> dict[str, int]:
    members = plan.members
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
