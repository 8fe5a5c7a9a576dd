"""The grey canvas that a network sees an image on, and which images can share a batch."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mythpose.models.outputs import padded_side
from thangka_data.imaging.images import fitted_size, size_of
from thangka_data.imaging.masking import GREY

_MOST_DECODED_PIXELS = 40_000_000  # of a batch's images together


def canvas_size(size_wh: tuple[int, int], imgsz: int, square: bool = False) -> tuple[int, int]:
    """The least that holds the fitted image, as in training. More grey round it costs accuracy."""
    width, height = (imgsz, imgsz) if square else fitted_size(size_wh, imgsz)
    return padded_side(width), padded_side(height)


def on_canvas(pictures: Sequence[np.ndarray], canvas_wh: tuple[int, int]) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """(B, H, W, 3), each picture in the middle; and their corners there."""
    batch = np.full((len(pictures), canvas_wh[1], canvas_wh[0], 3), GREY, np.uint8)
    corners = []
    for canvas, pixels in zip(batch, pictures):
        width, height = size_of(pixels)
        left, top = (canvas_wh[0] - width) // 2, (canvas_wh[1] - height) // 2
        canvas[top : top + height, left : left + width] = pixels
        corners.append((left, top))
    return batch, corners


def batches_by_canvas(sizes_wh: Sequence[tuple[int, int]], imgsz: int, most: int) -> list[list[int]]:
    """The images' indices, in batches of one canvas. Large scans go in few at a time."""
    alike = defaultdict(list)
    for index, size in enumerate(sizes_wh):
        alike[canvas_size(size, imgsz)].append(index)
    batches: list[list[int]] = []
    for indices in alike.values():
        room = 0
        for index in indices:
            pixels = sizes_wh[index][0] * sizes_wh[index][1]
            if pixels > room or len(batches[-1]) == most:
                batches.append([])
                room = _MOST_DECODED_PIXELS
            batches[-1].append(index)
            room -= pixels
    return batches
