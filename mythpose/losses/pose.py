"""Eq. 24. Each term is normalised first, and the paper's weights scale the result."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mythpose.data.batches import Targets
from mythpose.losses.assignment import Assignment, assign, holds, overlaps
from mythpose.losses.kal import association_loss
from mythpose.losses.structure import StructuralLoss, masked_mean
from mythpose.models.head import BINS, Raw, boxes_of, places_of
from mythpose.models.outputs import EMBEDDING, MARKS, XY
from thangka_data.core.annotation import ABSENT, HIDDEN
from thangka_data.core.schema import Schema

_WEIGHTS = {"box": 2.0, "class": 1.0, "joints": 1.0, "association": 1.5, "structure": 1.0}
_OVERLAP_SCALE, _EDGE_SCALE, _PLACE_SCALE, _MARK_SCALE, _ASSOCIATION_SCALE = 2.0, 0.5, 6.0, 0.5, 0.2


class Loss(nn.Module):
    def __init__(self, schema: Schema, structure: StructuralLoss | None = None) -> None:
        super().__init__()
        self.structure, self.names = structure, [name for name in _WEIGHTS if structure or name != "structure"]
        self.sigmas = nn.Buffer(torch.tensor(schema.sigmas, dtype=torch.float32))
        self.slots_of_part = nn.Buffer(torch.tensor(schema.slots_of_part))
        self.weights = nn.Buffer(torch.tensor([_WEIGHTS[name] for name in self.names]))

    def forward(self, raw: Raw, targets: Targets) -> Tensor:
        """The weighted terms."""
        given = assign(boxes_of(raw.edges.detach(), raw.anchors), raw.parts, raw.anchors, targets)
        of_anchor, of_limb = (given.image, given.anchor), (given.image, given.limb)
        total = given.quality.sum().clamp(1)
        edges, joints, anchors = raw.edges[of_anchor].float(), raw.joints[of_anchor].float(), raw.anchors[given.anchor]
        boxes, true_boxes, true_joints = boxes_of(edges, anchors), targets.boxes[of_limb], targets.keypoints[of_limb]
        box = _OVERLAP_SCALE * _ciou_loss(boxes, true_boxes) + _EDGE_SCALE * _edge_loss(edges, anchors, true_boxes)
        known = self.slots_of_part[targets.classes[of_limb]] & targets.known_joints[given.image]
        joint = self._joint_loss(joints, boxes.detach(), true_boxes, true_joints, known)
        terms = [
            (box * given.quality).sum() / total,
            _class_loss(raw, targets, given) / total,
            (joint * given.quality).sum() / total,
            _ASSOCIATION_SCALE * _association(joints, true_joints, targets, given),
        ]
        if self.structure:
            bones = self.structure(places_of(joints, boxes.detach()), true_joints, true_boxes)
            terms.append((bones * given.quality).sum() / total)
        return torch.stack(terms) * self.weights

    def _joint_loss(self, joints: Tensor, boxes: Tensor, true_boxes: Tensor, truth: Tensor, known: Tensor) -> Tensor:
        placed = truth[..., 2] > ABSENT  # (F, K)
        areas = (true_boxes[:, 2:] - true_boxes[:, :2]).prod(1, keepdim=True)
        errors = (places_of(joints, boxes) - truth[..., XY]).square().sum(2) / (8 * self.sigmas**2 * areas)
        # 1 - OKS has no slope far off, and little when near. The distance itself supplies both.
        misses = (1 - torch.exp(-errors) + (errors + 1e-4).sqrt()) / 2
        return _PLACE_SCALE * masked_mean(misses, placed) + _MARK_SCALE * marks_loss(joints[..., MARKS], truth, known)


def marks_loss(marks: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """(N,), from (N, K, 2) logits: whether each joint is present, and whether it is covered."""
    placed = truth[..., 2] > ABSENT
    wanted = torch.stack([placed, truth[..., 2] == HIDDEN], 2).float()
    present, covered = F.binary_cross_entropy_with_logits(marks, wanted, reduction="none").unbind(2)
    return masked_mean(present, known) + masked_mean(covered, placed)


def _class_loss(raw: Raw, targets: Targets, given: Assignment) -> Tensor:
    """Neither an ignore region nor a part that the source does not label is taught as background."""
    counted = ~holds(targets.ignored, raw.anchors).any(1)[..., None] & targets.known_parts[:, None]
    wanted = torch.zeros_like(raw.parts, dtype=torch.float32)
    wanted[given.image, given.anchor, targets.classes[given.image, given.limb]] = given.quality
    losses = F.binary_cross_entropy_with_logits(raw.parts.float(), wanted, reduction="none")
    return (losses * (counted | (wanted > 0))).sum()


def _ciou_loss(boxes: Tensor, truth: Tensor) -> Tensor:
    """Zheng et al. 2020."""
    overlap = overlaps(boxes, truth)
    span = boxes[:, 2:].maximum(truth[:, 2:]) - boxes[:, :2].minimum(truth[:, :2])
    offset = (boxes[:, :2] + boxes[:, 2:] - truth[:, :2] - truth[:, 2:]) / 2
    own, true = (torch.atan2(*(box[:, 2:] - box[:, :2] + 1e-4).unbind(1)) for box in (boxes, truth))
    aspect = (2 / math.pi * (own - true)) ** 2
    trade = (aspect / (1 - overlap + aspect + 1e-7)).detach()
    return 1 - overlap + offset.square().sum(1) / span.square().sum(1) + trade * aspect


def _edge_loss(edges: Tensor, anchors: Tensor, truth: Tensor) -> Tensor:
    """The distribution focal loss (Li et al. 2020): the two bins beside the true distance share it."""
    distances = torch.cat([anchors[:, :2] - truth[:, :2], truth[:, 2:] - anchors[:, :2]], 1) / anchors[:, 2:]
    shares = (1 - (distances.clamp(0, BINS - 1)[..., None] - torch.arange(BINS, device=edges.device)).abs()).clamp(0)
    return -(shares * edges.log_softmax(2)).sum(2).mean(1)


def _association(joints: Tensor, truth: Tensor, targets: Targets, given: Assignment) -> Tensor:
    if joints.shape[2] == EMBEDDING:
        return joints.new_zeros(())
    row, slot = ((truth[..., 2] > ABSENT) & given.leads[:, None]).nonzero(as_tuple=True)
    image, limb = given.image[row], given.limb[row]
    return association_loss(
        joints[row, slot, EMBEDDING:], truth[row, slot, XY], image, targets.figures[image, limb], limb
    )
