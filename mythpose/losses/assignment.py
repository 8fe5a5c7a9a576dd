"""Task-aligned assignment (Feng et al. 2021): each limb is taught to the anchors that already suit it best."""

from typing import NamedTuple

import torch
from torch import Tensor

from mythpose.data.targets import Targets
from mythpose.models.boxes import box_iou
from mythpose.models.head import BINS
from mythpose.models.outputs import STRIDES

_ANCHORS_A_LIMB = 10
_SCORE_POWER, _OVERLAP_POWER = 0.5, 4
_LEAST_SIDE = 1.5 * STRIDES[0]  # a side face may be smaller than a cell, and still needs an anchor
_FINEST_REACH = 2 * (BINS - 1) * STRIDES[0]  # the longest side that the finest stride can give


class Assignment(NamedTuple):
    """The T best anchors of each of the L limbs, best first."""

    anchors: Tensor  # (L, T)
    cells: Tensor  # (L, T): image · A + anchor
    quality: Tensor  # (L, T): the score that each should give; zero where it is not this limb's
    leads: Tensor  # (L, T): whether it is the best that the limb won


@torch.no_grad()
def assign_anchors(
    boxes: Tensor, logits: Tensor, anchors: Tensor, targets: Targets, sparse: bool, literal: bool = False
) -> Assignment:
    """`boxes` is (B, A, 4) and `logits` (B, A, P). `sparse` does less work, in shapes that depend on the labels."""
    images, parts, true_boxes = targets.images, targets.classes.clamp(0), targets.boxes
    inside = _holds(true_boxes, anchors) & (targets.classes >= 0)[:, None]  # (L, A)
    if not literal:
        inside = _shared_out(inside, anchors, targets, logits.shape[2])
    if sparse:
        limb, anchor = inside.nonzero(as_tuple=True)
        alignments = boxes.new_zeros(inside.shape)
        alignments[limb, anchor] = _alignment(
            true_boxes[limb], boxes[images[limb], anchor], logits[images[limb], anchor, parts[limb]]
        )
    else:
        alignments = inside * _alignment(true_boxes[:, None], boxes[images], logits[images, :, parts])
    alignment, chosen = alignments.topk(min(_ANCHORS_A_LIMB, len(anchors)), 1)
    cells = images[:, None] * len(anchors) + chosen
    claims = (box_iou(true_boxes[:, None], boxes.flatten(0, 1)[cells]) + 1e-3) * (alignment > 0)
    # An anchor that several limbs want goes to its best overlap, and among equals to the last limb.
    cell_count = len(boxes) * len(anchors)
    strongest = (claims > 0) & _is_highest(claims, cells, cell_count)
    numbers = torch.arange(1, len(cells) + 1, device=cells.device, dtype=torch.float32)
    won = strongest & _is_highest(strongest * numbers[:, None], cells, cell_count)
    best_alignment = (alignment * won).amax(1, keepdim=True)
    quality = torch.where(won, alignment / best_alignment * (claims * won).amax(1, keepdim=True), 0)
    return Assignment(chosen, cells, quality.clamp(max=1), won & (won.cumsum(1) == 1))


def _holds(boxes: Tensor, anchors: Tensor) -> Tensor:
    """(L, A): whether each anchor lies in each box."""
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    halves = (boxes[:, 2:] - boxes[:, :2]).clamp(_LEAST_SIDE) / 2
    low, high = (centres - halves)[..., None], (centres + halves)[..., None]
    xs, ys = anchors[:, 0], anchors[:, 1]
    return (xs > low[:, 0]) & (xs < high[:, 0]) & (ys > low[:, 1]) & (ys < high[:, 1])


def _shared_out(inside: Tensor, anchors: Tensor, targets: Targets, parts: int) -> Tensor:
    """(L, A): anchors in several boxes of one part go to the nearest limb, or a fan's arms would all want the same.

    A consort's body lies within her partner's. Hers is taught at the finest stride, and his at the others.
    """
    nesting, (xs, ys) = targets.nesting[:, None], targets.telling_points.T[..., None]
    is_finest = anchors[:, 2] == STRIDES[0]
    in_reach = (targets.boxes[:, 2:] - targets.boxes[:, :2]).amax(1, keepdim=True) < _FINEST_REACH
    allowed = inside & ~torch.where(is_finest, nesting < 0, (nesting > 0) & in_reach)
    nearness = allowed / (1 + (anchors[:, 0] - xs).square() + (anchors[:, 1] - ys).square())
    rivals = targets.images * parts + targets.classes.clamp(0)
    nearest = nearness.new_zeros(len(targets.ignored) * parts, len(anchors))
    nearest.scatter_reduce_(0, rivals[:, None].expand_as(nearness), nearness, "amax")
    return allowed & (nearness == nearest[rivals])


def _alignment(true_boxes: Tensor, boxes: Tensor, logits: Tensor) -> Tensor:
    return (logits.float().sigmoid() + 1e-6) ** _SCORE_POWER * (box_iou(true_boxes, boxes) + 1e-3) ** _OVERLAP_POWER


def _is_highest(values: Tensor, groups: Tensor, count: int) -> Tensor:
    return values == values.new_zeros(count).scatter_reduce(0, groups.flatten(), values.flatten(), "amax")[groups]
