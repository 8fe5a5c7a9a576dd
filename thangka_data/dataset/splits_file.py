"""`splits.csv`, which people edit in spreadsheets. An edit is honoured or refused."""

from collections import defaultdict
from pathlib import Path

from thangka_data.dataset.edits import checksum
from thangka_data.dataset.manifest import Manifest, Row, load_manifest, load_summary
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import MANIFEST, SPLITS, SPLITS_FILE
from thangka_data.utils.report import counted
from thangka_data.utils.tables import Line, as_text, dump_table, read_table

GROUP, _SOURCE_FILE = "group", "source_file"
_OURS = ("image", "split", "pinned", GROUP, _SOURCE_FILE)
_YES, _NO = ("yes", "y", "true", "x", "1"), ("", "no", "n", "false", "0")


def dump_splits(manifest: Manifest) -> bytes:
    rows = sorted((row for row in manifest.rows if row.state != "dropped"), key=lambda row: row.name)
    columns = list(dict.fromkeys([GROUP, *manifest.columns, *(column for row in rows for column in row.columns)]))
    lines = []
    for row in rows:
        cells = [row.columns.get(column, "") for column in columns]
        lines.append([as_text(row.name), row.split, "yes" if row.pinned else "", *cells, as_text(row.source_file)])
    return dump_table(["image", "split", "pinned", *columns, _SOURCE_FILE], lines)


def apply_edits(root: Path, manifest: Manifest, restore_rows: bool = False) -> None:
    """Bring the manifest's rows up to date. Changing a split pins it."""
    path = root / SPLITS_FILE
    if not path.is_file() or checksum(path) == manifest.checksums.get(SPLITS_FILE):
        return
    try:
        header, lines = read_table(path, _OURS, required=("image", "split"))
        manifest.columns = [column for column in header if column not in _OURS]
        deleted = _apply(lines, manifest)
        if (present := [row for row in deleted if row.state == "present"]) and not restore_rows:
            raise ThangkaError(
                f"it lacks the rows of {counted(len(present), 'image')}, such as {present[0].name!r}; put them back, "
                "or let `convert --replace` do so. To leave a painting out, move its annotation file away"
            )
    except ThangkaError as cause:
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


def _apply(lines: list[Line], manifest: Manifest) -> list[Row]:
    """Returns the rows that have no line."""
    listed = [row for row in manifest.rows if row.state != "dropped"]
    by_name = {as_text(row.name).strip(): row for row in listed} | {row.name.strip(): row for row in listed}
    by_name |= {as_text(row.name): row for row in listed}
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
        if cells.get(_SOURCE_FILE, "") not in ("", row.source_file.strip(), as_text(row.source_file).strip()):
            raise ThangkaError(
                f"line {number}: {_SOURCE_FILE} is written by convert; empty the cell, or rename a column of your own"
            )
        if split != row.split:
            row.moved_from, row.split = row.split, split
        row.pinned = pinned in _YES or bool(row.moved_from)
        row.columns = {column: cells[column] for column in (GROUP, *manifest.columns) if cells.get(column)}
    return [row for row in listed if row.name not in seen]
