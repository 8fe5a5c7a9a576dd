"""Training on close-ups: small canvases that one figure fills. Few of their pixels are scenery."""

import math
from dataclasses import replace

import numpy as np

from mythpose.data.framing import FIGURE_SHARE
from thangka_data.augment.classic import Placement
from thangka_data.core.annotation import Annotation, box_centres, contains
from thangka_data.core.figures import figure_boxes

_WIDE_SHARE = 0.3  # of the views: as in the first look, at any part of the painting
_ZOOM, _WIDE_ZOOM = (0.75, 1.25), (0.65, 1.25)
_SHIFT = 0.12  # in the figure's longer side


def demands(annotation: Annotation) -> tuple[np.ndarray, np.ndarray]:
    """Each figure's box, and how many limbs lie in it. Many-armed and embracing figures have the most to teach."""
    boxes = figure_boxes(annotation)
    centres = box_centres(annotation.boxes_xyxy)
    return boxes, np.array([contains(box, centres).sum() for box in boxes])


def closed_up(placement: Placement, annotation: Annotation, first_zoom: float, rng: np.random.Generator) -> Placement:
    """For a square canvas. At `first_zoom` the painting is as large as in the first look."""
    window = max(np.subtract(placement.window[2:], placement.window[:2]))
    if not len(annotation) or rng.random() < _WIDE_SHARE:
        zoom = first_zoom * math.exp(rng.uniform(*np.log(_WIDE_ZOOM)))
        slack = (0.5 - window * max(annotation.size_wh) / np.multiply(annotation.size_wh, 2.5 * zoom)).clip(0)
        x, y = (0.5 + slack * rng.uniform(-1, 1, 2)).tolist()
        return replace(placement, zoom=zoom, focus=(x, y))
    boxes, limbs = demands(annotation)
    box = boxes[rng.choice(len(boxes), p=limbs / limbs.sum())]
    side = (box[2:] - box[:2]).max()
    zoom = window * FIGURE_SHARE * max(annotation.size_wh) / side * math.exp(rng.uniform(*np.log(_ZOOM)))
    x, y = (((box[:2] + box[2:]) / 2 + side * _SHIFT * rng.uniform(-1, 1, 2)) / annotation.size_wh).tolist()
    return replace(placement, zoom=zoom, focus=(x, y))
