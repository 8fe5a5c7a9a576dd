"""Painting out ignore regions, for trainers that would otherwise learn them as background."""

import numpy as np

from thangka_data.core.annotation import Annotation

GREY = 114  # also the colour of whatever lies off the canvas


def paint_out_ignored(pixels: np.ndarray, annotation: Annotation) -> np.ndarray:
    """Labelled limbs stay as they are, even where an ignore region overlaps them."""
    masked = pixels.copy()
    for x1, y1, x2, y2 in annotation.ignore_xyxy.round().astype(int).tolist():
        masked[y1:y2, x1:x2] = GREY
    for x1, y1, x2, y2 in annotation.boxes_xyxy.round().astype(int).tolist():
        masked[y1:y2, x1:x2] = pixels[y1:y2, x1:x2]
    return masked
