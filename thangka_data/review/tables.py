"""`review.csv` and `figures.csv`. A run replaces the rows of its own images, and keeps those of earlier runs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from thangka_data.core.annotation import Annotation
from thangka_data.core.figures import counted_parts, summarise_figures
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.formats.prediction_layout import FIGURES, QUEUE
from thangka_data.review.label_files import is_below, path_from
from thangka_data.utils.files import write_atomically
from thangka_data.utils.tables import as_text, dump_table, read_table

_IMAGE, _CORRECTIONS, _REASON, _FILE = _QUEUE_COLUMNS = "image", "expected_corrections", "reason", "file"


@dataclass(frozen=True)
class QueueEntry:
    """One image of `review.csv`."""

    image: Path
    expected_corrections: float  # limbs to add or delete
    reason: str
    file: Path | None  # its Labelme file; failing that, its picture


class Row(NamedTuple):
    image: Path  # resolved
    cells: dict[str, str]

    @property
    def file(self) -> str:
        """From the table's folder. Empty if there is none."""
        file = self.cells.get(_FILE, "")
        return os.path.normpath(file) if is_below(file) else ""


def _cell(folder: Path, path: Path | None) -> str:
    """With `./` before a name that a spreadsheet might run as a formula, or strip."""
    text = path_from(folder, path) if path else ""
    return f"./{text}" if text != as_text(text).lstrip() else text


def _read(path: Path, required: Iterable[str]) -> tuple[list[str], list[Row]]:
    if not path.exists():
        return [], []
    try:
        header, lines = read_table(path, _QUEUE_COLUMNS, list(required))
    except ThangkaError as cause:
        raise ThangkaError(f"{path}: {cause}, or move the file away", cause.kind) from None
    folder = path.parent.resolve()
    return header, [Row(Path(os.path.realpath(folder / c[_IMAGE].replace("\0", ""))), c) for _, c in lines]


def queued_images(path: Path) -> list[Path]:
    """In the order of its lines, which someone may have sorted anew."""
    return [row.image for row in _read(path, [_IMAGE])[1]]


def read_queue(folder: Path) -> list[Row]:
    """Refuses a file that could not be brought up to date without loss."""
    rows = _read(folder / QUEUE, [_IMAGE, _CORRECTIONS])[1]
    for row in rows:
        try:
            _corrections(row.cells)
        except ValueError:
            raise ThangkaError(
                f"{folder / QUEUE}: the {_CORRECTIONS} of {row.cells[_IMAGE]!r} is no number; correct or empty the cell"
            ) from None
    return rows


def _corrections(cells: Mapping[str, str]) -> float:
    return float(cells[_CORRECTIONS].replace(",", ".") or 0)  # a spreadsheet may save a decimal comma


def write_queue(folder: Path, entries: Iterable[QueueEntry]) -> None:
    """Columns that people have added stay with their images."""
    earlier = read_queue(folder)
    added = [column for column in (earlier[0].cells if earlier else ()) if column not in _QUEUE_COLUMNS]
    by_image = {row.image: row.cells for row in earlier}
    lines, predicted = [], set()
    for entry in entries:
        predicted.add(image := entry.image.resolve())
        ours = _cell(folder, entry.image), f"{entry.expected_corrections:.2f}", entry.reason, _cell(folder, entry.file)
        lines.append(by_image.get(image, {}) | dict(zip(_QUEUE_COLUMNS, ours)))
    for image, cells in earlier:
        if image not in predicted and (os.path.isfile(image) or any(cells[column] for column in added)):
            lines.append(cells | {_CORRECTIONS: f"{_corrections(cells):.2f}"})
    lines.sort(key=_corrections, reverse=True)
    _write(folder / QUEUE, [*_QUEUE_COLUMNS, *added], lines)


def _write(path: Path, header: list[str], lines: Iterable[Mapping[str, object]]) -> None:
    write_atomically(path, dump_table(header, ([line.get(column, "") for column in header] for line in lines)))


def _figure_columns(schema: Schema) -> list[str]:
    return [_IMAGE, "figure", *(as_text(f"{name}s") for name in counted_parts(schema)), "x1", "y1", "x2", "y2", "score"]


def figure_rows(image: str, limbs: Annotation, schema: Schema) -> list[dict[str, Any]]:
    rows = []
    for number, counts, box, score in summarise_figures(limbs, schema):
        cells = image, number, *counts.values(), *(round(side, 1) for side in box), score and round(score, 3)
        rows.append(dict(zip(_figure_columns(schema), cells, strict=True)))
    return rows


def read_figures(folder: Path, schema: Schema) -> list[Row]:
    """Added columns are refused: a figure may get another number in the next run, so no cell could stay with it."""
    header, rows = _read(folder / FIGURES, [_IMAGE, "figure"])
    if header and header != _figure_columns(schema):
        raise ThangkaError(f"{folder / FIGURES} has other columns than predict writes; give it another name")
    return rows


def write_figures(folder: Path, found: Mapping[Path, Annotation], schema: Schema) -> None:
    predicted = {image.resolve() for image in found}
    kept = [cells for image, cells in read_figures(folder, schema) if image not in predicted and os.path.isfile(image)]
    new = [row for image, limbs in found.items() for row in figure_rows(_cell(folder, image), limbs, schema)]
    _write(folder / FIGURES, _figure_columns(schema), [*kept, *new])
