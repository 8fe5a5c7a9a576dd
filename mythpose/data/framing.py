"""The square crops in which a limb, or a figure, is seen closely."""

from dataclasses import replace

import numpy as np

from mythpose.models.outputs import padded_side
from thangka_data.augment.classic import Placement

CONTEXT = 1.5  # a crop's side over its box's longer side
FIGURE_SHARE = 0.8  # of a close-up's side: its figure's longer side


def closeup_side(imgsz: int) -> int:
    return padded_side(imgsz / 2)


def crop_side(boxes_xyxy: np.ndarray) -> np.ndarray:
    return CONTEXT * (boxes_xyxy[..., 2:] - boxes_xyxy[..., :2]).max(-1).clip(1)


def framing(
    box_xyxy: np.ndarray, size_wh: tuple[int, int], jitter: Placement, shift: np.ndarray | float = 0
) -> Placement:
    """The placement that fills a square canvas with one limb. `shift` is in crop sides."""
    side = float(crop_side(box_xyxy))
    x, y = (((box_xyxy[:2] + box_xyxy[2:]) / 2 + side * shift) / size_wh).tolist()
    return replace(jitter, zoom=jitter.zoom * max(size_wh) / side, focus=(x, y))
