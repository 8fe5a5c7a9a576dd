"""Covering an area of any shape closely with a few boxes, since ignore regions are boxes."""

import re
from collections.abc import Sequence

import cv2
import numpy as np

Box = tuple[float, float, float, float]
MOST_BOXES = 16
_CELLS = 256  # along each side of the area's bounding box
_CLOSE_ENOUGH = 1.12  # the boxes' area over the true one
_TOLERANCES = (256, 128, 96, 64, 48, 32, 24, 16, 12, 8, 6, 4, 2)  # in cells
_RUN = re.compile("1+")


def cover_polygon(corners: Sequence[Sequence[float]]) -> list[Box]:
    xy = np.array(corners, float)
    low, high = xy.min(0), xy.max(0)
    cells = (high - low).clip(1, _CELLS).astype(int)
    on_grid = ((xy - low) / np.maximum(high - low, 1) * cells).astype(np.int32).clip(0, cells - 1)
    grid = cv2.fillPoly(np.zeros(cells[::-1], np.uint8), [on_grid.astype(np.int32)], (1,))
    return _cover(grid > 0, (*low.tolist(), *high.tolist()))


def cover_mask(mask: np.ndarray, box: Box) -> list[Box]:
    """`mask` is an array of booleans that fills `box`."""
    cells = min(mask.shape[1], _CELLS), min(mask.shape[0], _CELLS)
    return _cover(cv2.resize(mask.astype(np.float32), cells, interpolation=cv2.INTER_AREA) > 0, box)


def _cover(grid: np.ndarray, box: Box) -> list[Box]:
    """The fewest boxes that are close enough; failing that, the closest that are few enough. They do not overlap."""
    height, width = grid.shape
    rows, columns = _as_integers(grid), _as_integers(grid.T)
    candidates = [[(0, 0, width, height)]]
    for tolerance in _TOLERANCES:
        if min(map(_area, candidates)) <= _CLOSE_ENOUGH * grid.sum():
            break
        upright = [(x1, y1, x2, y2) for y1, x1, y2, x2 in _in_bands(columns, tolerance)]
        candidates += [boxes for boxes in (_in_bands(rows, tolerance), upright) if len(boxes) <= MOST_BOXES]
    left, top, right, bottom = box
    scale = (right - left) / width, (bottom - top) / height
    in_pixels = np.reshape(min(candidates, key=_area), (-1, 4)) * (*scale, *scale) + (left, top, left, top)
    return list(map(tuple, in_pixels.tolist()))


def _as_integers(grid: np.ndarray) -> list[int]:
    """Bit i of each is cell i of a row."""
    return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(grid, axis=1, bitorder="little")]


def _in_bands(rows: list[int], tolerance: int) -> list[tuple[int, int, int, int]]:
    """Rows that differ in at most `tolerance` cells make a band, and each run of cells in it makes a box."""
    boxes, top = [], 0
    in_any = in_all = rows[0]
    for y, row in enumerate([*rows, 0]):
        if y == len(rows) or ((in_any | row) ^ (in_all & row)).bit_count() > tolerance or bool(row) != bool(in_any):
            boxes += [(run.start(), top, run.end(), y) for run in _RUN.finditer(f"{in_any:b}"[::-1])]
            top, in_any, in_all = y, row, row
        in_any |= row
        in_all &= row
    return boxes


def _area(boxes: list[tuple[int, int, int, int]]) -> int:
    return sum((x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in boxes)
