"""Task-aligned assignment (Feng et al. 2021): each limb is taught to the anchors that already suit it best."""

from typing import NamedTuple

import torch
from torch import Tensor

from mythpose.data.batches import Targets
from mythpose.models.outputs import STRIDES

_ANCHORS_A_LIMB = 10
_SCORE_POWER, _OVERLAP_POWER = 0.5, 4


class Assignment(NamedTuple):
    """One row for each of the F anchors that were given a limb."""

    image: Tensor
    anchor: Tensor
    limb: Tensor
    quality: Tensor  # the score that it should give
    leads: Tensor  # whether it is its limb's best anchor


def overlaps(first: Tensor, second: Tensor) -> Tensor:
    """IoU of corner boxes, which broadcast."""
    (ax1, ay1, ax2, ay2), (bx1, by1, bx2, by2) = first.unbind(-1), second.unbind(-1)
    shared = (ax2.minimum(bx2) - ax1.maximum(bx1)).clamp(0) * (ay2.minimum(by2) - ay1.maximum(by1)).clamp(0)
    return shared / ((ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1) - shared + 1e-7)


def holds(boxes: Tensor, anchors: Tensor, least_side: float = 0) -> Tensor:
    """(..., N, A): whether each anchor lies in each box."""
    centres, halves = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(least_side) / 2
    inside = [(anchors[:, axis] - centres[..., axis, None]).abs() < halves[..., axis, None] for axis in (0, 1)]
    return inside[0] & inside[1]


@torch.no_grad()
def assign(boxes: Tensor, logits: Tensor, anchors: Tensor, targets: Targets) -> Assignment:
    image, limb = (targets.classes >= 0).nonzero(as_tuple=True)  # L limbs, without the padding
    true_boxes, parts = targets.boxes[image, limb], targets.classes[image, limb]
    # A side face may be smaller than a cell, and still needs an anchor.
    row, inside = holds(true_boxes, anchors, 1.5 * STRIDES[0]).nonzero(as_tuple=True)
    overlap = overlaps(true_boxes[row], boxes[image[row], inside]) + 1e-3
    fits = boxes.new_zeros(len(image), len(anchors))
    scores = logits[image[row], inside, parts[row]].float().sigmoid()
    fits[row, inside] = (scores + 1e-6) ** _SCORE_POWER * overlap**_OVERLAP_POWER
    fit, anchor = fits.topk(min(_ANCHORS_A_LIMB, len(anchors)), 1)  # (L, 10), best first
    claims = (overlaps(true_boxes[:, None], boxes[image[:, None], anchor]) + 1e-3) * (fit > 0)
    # An anchor that several limbs want goes to its best overlap, and among equals to the last limb.
    cell, cells = image[:, None] * len(anchors) + anchor, len(boxes) * len(anchors)
    strongest = claims * _is_highest(claims, cell, cells)
    won = (strongest > 0) & _is_highest((strongest > 0) * (limb[:, None] + 1), cell, cells)
    best_fit, best_rank = (fit * won).max(1)
    row, rank = won.nonzero(as_tuple=True)
    quality = fit[row, rank] / best_fit[row] * (claims * won).amax(1)[row]
    return Assignment(image[row], anchor[row, rank], limb[row], quality.clamp(max=1), rank == best_rank[row])


def _is_highest(values: Tensor, groups: Tensor, count: int) -> Tensor:
    return values == values.new_zeros(count).scatter_reduce(0, groups.flatten(), values.flatten(), "amax")[groups]
