"""`splits.csv`, which people edit in spreadsheets. An edit is honoured or refused."""

import csv
import io
from collections import defaultdict
from itertools import zip_longest
from pathlib import Path

from thangka_data.dataset.edits import checksum
from thangka_data.dataset.manifest import Manifest, Row, load_manifest, load_summary
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import MANIFEST, SPLITS, SPLITS_FILE
from thangka_data.utils.files import read_text
from thangka_data.utils.report import counted

GROUP, _SOURCE_FILE = "group", "source_file"
_OURS = ("image", "split", "pinned", GROUP, _SOURCE_FILE)
_YES, _NO = ("yes", "y", "true", "x", "1"), ("", "no", "n", "false", "0")
_FORMULA_STARTS = ("=", "+", "-", "@", "'")


def _as_text(name: str) -> str:
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name


def dump_splits(manifest: Manifest) -> bytes:
    rows = sorted((row for row in manifest.rows if row.state != "dropped"), key=lambda row: row.name)
    columns = list(dict.fromkeys([GROUP, *manifest.columns, *(column for row in rows for column in row.columns)]))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["image", "split", "pinned", *columns, _SOURCE_FILE])
    for row in rows:
        cells = [row.columns.get(column, "") for column in columns]
        writer.writerow([_as_text(row.name), row.split, "yes" if row.pinned else "", *cells, _as_text(row.source_file)])
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")  # Excel needs the mark


def apply_edits(root: Path, manifest: Manifest, restore_rows: bool = False) -> None:
    """Bring the manifest's rows up to date. Changing a split pins it."""
    path = root / SPLITS_FILE
    if not path.is_file() or checksum(path) == manifest.checksums.get(SPLITS_FILE):
        return
    try:
        header, lines = _parse(read_text(path, advice="save it as CSV UTF-8"))
        manifest.columns = [column for column in header if column not in _OURS]
        deleted = _apply(lines, manifest)
        if (present := [row for row in deleted if row.state == "present"]) and not restore_rows:
            raise ThangkaError(
                f"it lacks the rows of {counted(len(present), 'image')}, such as {present[0].name!r}; put them back, "
                "or let `convert --replace` do so. To leave a painting out, move its annotation file away"
            )
    except (ThangkaError, csv.Error) as cause:
        raise ThangkaError(f"{path}: {cause}") from None
    for row in deleted:
        if row.state == "left out":
            row.state, row.pinned, row.columns = "dropped", False, {}


def require_applied(root: Path) -> None:
    """For commands that read the splits: an edit that moves a painting takes a `convert`."""
    path = root / SPLITS_FILE
    if not (path.is_file() and (root / MANIFEST).is_file()):
        return
    if checksum(path) == load_summary(root).checksums.get(SPLITS_FILE):
        return
    manifest = load_manifest(root)
    apply_edits(root, manifest)
    present, splits = [row for row in manifest.rows if row.state == "present"], defaultdict(set)
    for row in present:
        if GROUP in row.columns:
            splits[row.columns[GROUP].casefold()].add(row.split)
    if any(row.moved_from for row in present) or any(len(spanned) > 1 for spanned in splits.values()):
        raise ThangkaError(f"{path} was edited, and the images have not moved yet; run `thangka convert --out {root}`")


def _apply(lines: list[tuple[int, dict[str, str]]], manifest: Manifest) -> list[Row]:
    """Returns the rows that have no line."""
    listed = [row for row in manifest.rows if row.state != "dropped"]
    by_name = {_as_text(row.name).strip(): row for row in listed} | {row.name.strip(): row for row in listed}
    by_name |= {_as_text(row.name): row for row in listed}
    seen = dict[str, dict[str, str]]()
    for number, cells in lines:
        row = by_name.get(name := cells.pop("image"))
        if row is None:
            raise ThangkaError(f"line {number}: the dataset has no image {name!r}; correct or delete the line")
        if seen.setdefault(row.name, cells) != cells:
            raise ThangkaError(f"line {number}: {name!r} is listed twice; delete one line")
        split, pinned = cells["split"].lower(), cells.get("pinned", "").lower()
        if split not in SPLITS or pinned not in _YES + _NO:
            raise ThangkaError(f"line {number}: the split must be train, val or test, and pinned yes or empty")
        if cells.get(_SOURCE_FILE, "") not in ("", row.source_file.strip(), _as_text(row.source_file).strip()):
            raise ThangkaError(
                f"line {number}: {_SOURCE_FILE} is written by convert; empty the cell, or rename a column of your own"
            )
        if split != row.split:
            row.moved_from, row.split = row.split, split
        row.pinned = pinned in _YES or bool(row.moved_from)
        row.columns = {column: cells[column] for column in (GROUP, *manifest.columns) if cells.get(column)}
    return [row for row in listed if row.name not in seen]


def _parse(text: str) -> tuple[list[str], list[tuple[int, dict[str, str]]]]:
    """The headings, and each line's number and cells."""
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)  # spreadsheets follow the locale
    lines = [
        (number, [cell.strip() for cell in cells])
        for number, cells in enumerate(csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True), 1)
        if "".join(cells).strip()
    ]
    header = [name.lower() if name.lower() in _OURS else name for name in (lines[0][1] if lines else ())]
    named = list(filter(None, header))
    if "image" not in header or "split" not in header or len(set(named)) < len(named):
        raise ThangkaError("its first line must be image,split,pinned,group; delete any lines above that")
    parsed = []
    for number, cells in lines[1:]:
        pairs = list(zip_longest(header, cells, fillvalue=""))
        if any(cell and not name for name, cell in pairs):
            raise ThangkaError(f"line {number} has a cell under no heading; add a heading, or quote the commas")
        parsed.append((number, {name: cell for name, cell in pairs if name}))
    return named, parsed
