"""`splits.csv`, which people edit in spreadsheets."""

import csv
import io
from pathlib import Path

from thangka_data.dataset.manifest import Record
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import SPLITS
from thangka_data.utils.files import read_text

GROUP = "group"
_FIXED = ("image", "split", "pinned")
_YES, _NO = ("yes", "y", "true", "x", "1"), ("", "no", "n", "false", "0")
_FORMULA_STARTS = ("=", "+", "-", "@", "'")


def _shown(name: str) -> str:
    return f"'{name}" if name.startswith(_FORMULA_STARTS) else name


def dump_splits(records: list[Record]) -> bytes:
    columns = list(dict.fromkeys([GROUP, *(column for record in records for column in record.columns)]))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*_FIXED, *columns])
    for record in sorted(records, key=lambda record: record.name):
        more = [record.columns.get(column, "") for column in columns]
        writer.writerow([_shown(record.name), record.split, "yes" * record.pinned, *more])
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig")  # Excel needs the mark


def apply_edits(path: Path, records: list[Record]) -> None:
    """Bring the records up to date. Changing a split pins it."""
    by_name = {record.name.strip(): record for record in reversed(records)}  # present paintings come first
    by_name |= {_shown(name): record for name, record in by_name.items()}
    seen = dict[int, dict[str, str]]()
    try:
        for line, row in _rows(read_text(path, advice="save it as CSV UTF-8")):
            record = by_name.get(name := row.pop("image"))
            if record is None:
                raise ThangkaError(f"line {line}: the dataset has no image {name!r}; correct or delete the line")
            if seen.setdefault(id(record), dict(row)) != row:
                raise ThangkaError(f"line {line}: {name!r} is listed twice; delete one line")
            split, pinned = row.pop("split").lower() or record.split, row.pop("pinned", "").lower()
            if split not in SPLITS or pinned not in _YES + _NO:
                raise ThangkaError(f"line {line}: the split must be train, val or test, and pinned yes or empty")
            record.just_moved |= split != record.split
            record.split, record.pinned = split, pinned in _YES or record.just_moved
            record.columns = {column: value for column, value in row.items() if value}
    except (ThangkaError, csv.Error) as cause:
        raise ThangkaError(f"{path}: {cause}") from None


def _rows(text: str) -> list[tuple[int, dict[str, str]]]:
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)  # spreadsheets follow the locale
    lines = [
        (number, [cell.strip() for cell in cells])
        for number, cells in enumerate(csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True), 1)
        if "".join(cells).strip()
    ]
    header = [name.lower() if name.lower() in (*_FIXED, GROUP) else name for name in (lines[0][1] if lines else ())]
    named = list(filter(None, header))
    if "image" not in header or "split" not in header or len(set(named)) < len(named):
        raise ThangkaError("its first line must be image,split,pinned,group; delete any lines above that")
    rows = []
    for number, cells in lines[1:]:
        if any(cell and not name for cell, name in zip(cells, header + [""] * len(cells))):
            raise ThangkaError(f"line {number} has a cell under no heading; add a heading, or quote the commas")
        rows.append((number, {name: cell for name, cell in zip(header, cells + [""] * len(header)) if name}))
    return rows
