"""The keypoint association loss (§3.3)."""

import torch
from torch import Tensor

from mythpose.data.targets import Targets
from mythpose.models.outputs import COINCIDENT, EMBEDDING_HALF, MARGIN, XY


def association_loss(embeddings: Tensor, assigned: Tensor, targets: Targets, literal: bool = False) -> Tensor:
    """`embeddings` is (L, K, values), and counts for the limbs that are `assigned`.

    A painting of one figure has no negative pairs by figure, so half of the embedding groups by limb. The
    `literal` loss groups only by figure.
    """
    first, second = targets.pairs.unbind(1)
    limbs = targets.pairs // embeddings.shape[1]  # (Q, 2)
    figures = targets.figures[limbs]
    counted = assigned[limbs].all(1) & (first != second)
    joints, places = embeddings.flatten(0, 1), targets.keypoints[..., XY].flatten(0, 1)
    gaps = joints.index_select(0, first) - joints.index_select(0, second)
    same_figure = figures[:, 0] == figures[:, 1]
    if literal:
        return _contrast(gaps, same_figure, ~same_figure, counted)
    apart = (places[first] - places[second]).norm(dim=1) > COINCIDENT  # a shared shoulder is no negative
    by_figure = _contrast(gaps[:, :EMBEDDING_HALF], same_figure, apart, counted)
    by_limb = _contrast(gaps[:, EMBEDDING_HALF:], limbs[:, 0] == limbs[:, 1], apart, counted)
    return (by_figure + by_limb) / 2


def _contrast(gaps: Tensor, together: Tensor, apart: Tensor, counted: Tensor) -> Tensor:
    """Eq. 23."""
    positive, negative = counted & together, counted & apart & ~together
    squares = gaps.square().sum(1)
    shortfalls = (MARGIN - torch.sqrt(squares + 1e-8)).clamp(0).square()
    pull = (squares * positive).sum() / positive.sum().clamp(1)
    push = (shortfalls * negative).sum() / negative.sum().clamp(1)
    return pull + push
