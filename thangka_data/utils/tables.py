"""CSV files that people open, and save again, in spreadsheets."""

import csv
import io
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest
from pathlib import Path

from thangka_data.errors import ThangkaError
from thangka_data.utils.files import read_text

_FORMULA_STARTS = ("=", "+", "-", "@", "'")

Line = tuple[int, dict[str, str]]  # its number, and its cells by heading


def as_text(cell: str) -> str:
    """A spreadsheet must not run a name as a formula."""
    return f"'{cell}" if cell.startswith(_FORMULA_STARTS) else cell


def dump_table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    encoding = "ascii" if text.getvalue().isascii() else "utf-8-sig"  # Excel needs the mark
    return text.getvalue().encode(encoding, "backslashreplace")


def read_table(path: Path, ours: Collection[str], required: Sequence[str]) -> tuple[list[str], list[Line]]:
    """The headings and the lines. Headings among `ours` may be in any case. Errors do not name the file."""
    lines = _cells_by_line(read_text(path, advice="save it as CSV UTF-8"))
    header = [name.lower() if name.lower() in ours else name for name in (lines[0][1] if lines else ())]
    named = list(filter(None, header))
    if not set(required) <= set(named) or len(set(named)) < len(named):
        raise ThangkaError(
            f"its first line must be the headings, each once, with {' and '.join(required)} among them; "
            "delete any lines above that"
        )
    parsed = []
    for number, cells in lines[1:]:
        pairs = list(zip_longest(header, cells, fillvalue=""))
        if any(cell and not name for name, cell in pairs):
            raise ThangkaError(f"line {number} has a cell under no heading; add a heading, or quote the commas")
        parsed.append((number, {name: cell for name, cell in pairs if name}))
    return named, parsed


def _cells_by_line(text: str) -> list[tuple[int, list[str]]]:
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)  # spreadsheets follow the locale
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    try:
        lines = [(number, [cell.strip() for cell in cells]) for number, cells in enumerate(reader, 1)]
    except csv.Error as cause:
        raise ThangkaError(f"line {reader.line_num} is no valid CSV ({cause}); correct its quotes") from None
    return [(number, cells) for number, cells in lines if any(cells)]
