"""Each painting's row: its name, and what it takes over from earlier runs."""

import os
from collections.abc import Sequence
from pathlib import Path

from thangka_data.dataset.identity import inherit
from thangka_data.dataset.manifest import Row, load_manifest
from thangka_data.dataset.names import unique_stems
from thangka_data.dataset.splits_file import apply_edits
from thangka_data.formats.dataset_layout import MANIFEST, portable_stem
from thangka_data.sources.painting import Painting
from thangka_data.utils.files import short_hash


def new_row(painting: Painting, sources: list[str]) -> Row:
    """It has no name or split yet."""
    return Row(
        name="",
        split="",
        source=sources[painting.source],
        source_file=painting.source_file,
        stem=portable_stem(painting.stem),
        label_key=short_hash(painting.key),
        image_key=painting.image_key,
        digest=painting.digest,
        signature=painting.signature,
    )


def fill_in(rows: list[Row], paintings: list[Painting], earlier: list[Row | None], absent: list[Row]) -> None:
    for row, old in zip(rows, earlier):
        if old is not None:
            inherit(row, old)
    stems = unique_stems(
        [row.stem for row in rows],
        earlier=(row.name.rpartition(".")[0] for row in rows),
        reserved=(row.name.rpartition(".")[0] for row in absent if row.state != "dropped"),
    )
    for row, stem, painting in zip(rows, stems, paintings):
        row.name = stem + painting.suffix


def take_over_from_datasets(rows: list[Row], paintings: list[Painting], sources: Sequence[Path]) -> None:
    """New paintings that come from another dataset bring their pins, groups and notes."""
    for position, source in enumerate(sources):
        if (source / MANIFEST).is_file():
            theirs = load_manifest(source)
            apply_edits(source, theirs, restore_rows=True)
            by_name = {row.name: row for row in theirs.rows if row.state == "present"}
            for row, painting in zip(rows, paintings):
                old = by_name.get(os.path.basename(painting.path)) if painting.source == position else None
                if old is not None and not row.split:
                    row.columns = old.columns
                    if old.pinned:
                        row.split, row.pinned, row.moved_from = old.split, True, old.moved_from
