"""The keypoint association loss (§3.3)."""

import torch
from torch import Tensor

from mythpose.models.outputs import COINCIDENT, EMBEDDING_HALF, MARGIN

_MOST_JOINTS = 4096  # of a batch


def association_loss(embeddings: Tensor, places: Tensor, image: Tensor, figure: Tensor, limb: Tensor) -> Tensor:
    """Each argument has one row for each labelled joint.

    A painting of one figure has no negative pairs by figure, so half of the embedding groups by limb.
    """
    every = 1 + len(image) // _MOST_JOINTS  # pairs grow with the square, so a thousand arms are sampled
    embeddings, places, image, figure, limb = (rows[::every] for rows in (embeddings, places, image, figure, limb))
    first, second = torch.triu(image[:, None] == image, 1).nonzero(as_tuple=True)
    gaps = embeddings[first] - embeddings[second]
    apart = (places[first] - places[second]).norm(dim=1) > COINCIDENT  # a shared shoulder is no negative
    by_figure = _contrast(gaps[:, :EMBEDDING_HALF], figure[first] == figure[second], apart)
    return (by_figure + _contrast(gaps[:, EMBEDDING_HALF:], limb[first] == limb[second], apart)) / 2


def _contrast(gaps: Tensor, together: Tensor, apart: Tensor) -> Tensor:
    """Eq. 23."""
    squares, apart = gaps.square().sum(1), apart & ~together
    shortfalls = (MARGIN - (squares + 1e-8).sqrt()).clamp(0).square()
    return (squares * together).sum() / together.sum().clamp(1) + (shortfalls * apart).sum() / apart.sum().clamp(1)
