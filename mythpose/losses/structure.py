"""The structural consistency loss (Huang et al., Eq. 6–8), on the bones of any schema."""

import torch
from torch import Tensor, nn

from mythpose.data.bends import angles, bends_of, bones_of, labelled_angles, usual_range
from thangka_data.core.annotation import ABSENT, Annotation
from thangka_data.core.schema import Schema

TERMS = ("distance", "angle")
_ANGLE_WEIGHT = 0.25  # λ of Eq. 8
_LEAST_MASK, _EDGE = 0.25, 0.1  # the weight of an angle within the usual range; the width of its edge, in radians


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """Of each row."""
    return (values * mask).sum(1) / mask.sum(1).clamp(1)


class StructuralLoss(nn.Module):
    """The usual range of each angle is that of the training labels: deities are not bound by human joints."""

    def __init__(self, schema: Schema, training: list[Annotation], terms: tuple[str, ...]) -> None:
        super().__init__()
        bends, self.terms = bends_of(schema), terms
        usual = usual_range([labelled_angles(annotation, bends) for annotation in training])
        self.bones, self.bends = nn.Buffer(torch.from_numpy(bones_of(schema))), nn.Buffer(torch.from_numpy(bends))
        self.usual = nn.Buffer(torch.tensor(usual, dtype=torch.float32))

    def forward(self, xy: Tensor, truth: Tensor, true_boxes: Tensor) -> Tensor:
        """(N,), from (N, K, 2) places and (N, K, 3) true joints."""
        sizes = (true_boxes[:, 2:] - true_boxes[:, :2]).prod(1).clamp(1).sqrt()[:, None, None]
        own, true, placed = xy / sizes, truth[..., :2] / sizes, truth[..., 2] > ABSENT
        loss = xy.new_zeros(len(xy))
        if "distance" in self.terms:  # Eq. 6
            misses = (self._lengths(own) - self._lengths(true)).abs()
            loss = loss + masked_mean(misses, placed[:, self.bones].all(2))
        if "angle" in self.terms:  # Eq. 7
            bent = angles(own, self.bends, torch)
            unusual = ((self.usual[0] - bent) / _EDGE).sigmoid() + ((bent - self.usual[1]) / _EDGE).sigmoid()
            misses = (_LEAST_MASK + (1 - _LEAST_MASK) * unusual) * (bent - angles(true, self.bends, torch)).abs()
            loss = loss + _ANGLE_WEIGHT * masked_mean(misses, placed[:, self.bends].all(2))
        return loss

    def _lengths(self, xy: Tensor) -> Tensor:
        return ((xy[:, self.bones[:, 0]] - xy[:, self.bones[:, 1]]).square().sum(2) + 1e-6).sqrt()
