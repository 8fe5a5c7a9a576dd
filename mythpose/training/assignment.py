"""Task-aligned assignment (Feng et al. 2021): each limb is taught to the anchors that already suit it best."""

from typing import NamedTuple

import torch
from torch import Tensor

from mythpose.outputs import STRIDES
from mythpose.training.batches import Targets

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
    """(B, N, A): whether each anchor lies in each box."""
    centres, halves = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]).clamp(least_side) / 2
    inside = [(anchors[:, axis] - centres[..., axis, None]).abs() < halves[..., axis, None] for axis in (0, 1)]
    return inside[0] & inside[1]


@torch.no_grad()
def assign(boxes: Tensor, logits: Tensor, anchors: Tensor, targets: Targets) -> Assignment:
    # A side face may be smaller than a cell, and still needs an anchor.
    eligible = holds(targets.boxes, anchors, 1.5 * STRIDES[0]) & (targets.classes >= 0)[..., None]
    overlap = (overlaps(targets.boxes[:, :, None], boxes[:, None]) + 1e-3) * eligible  # (B, N, A)
    scores = logits.float().sigmoid().transpose(1, 2).take_along_dim(targets.classes.clamp(0)[..., None], 1)
    fit = (scores + 1e-6) ** _SCORE_POWER * overlap**_OVERLAP_POWER
    top = fit.topk(min(_ANCHORS_A_LIMB, fit.shape[2]), 2).indices
    claims = torch.zeros_like(overlap).scatter(2, top, overlap.gather(2, top))
    strongest, owner = claims.max(1, keepdim=True)  # an anchor that several limbs want goes to its best overlap
    claims = torch.zeros_like(claims).scatter(1, owner, strongest)
    fit = fit * (claims > 0)
    best_fit, best_anchor = fit.max(2)
    image, limb, anchor = claims.nonzero(as_tuple=True)
    quality = fit[image, limb, anchor] / best_fit[image, limb] * claims.amax(2)[image, limb]
    return Assignment(image, anchor, limb, quality.clamp(max=1), anchor == best_anchor[image, limb])
