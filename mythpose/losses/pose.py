"""Eq. 24. Each term is normalised first, and the paper's weights scale the result."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mythpose.data.targets import IGNORE_STRIDE, Targets
from mythpose.losses.assignment import Assignment, assign_anchors
from mythpose.losses.kal import association_loss
from mythpose.losses.structure import StructuralLoss, masked_mean
from mythpose.models.boxes import box_area, box_iou
from mythpose.models.head import BINS, Raw, boxes_of, in_box_sizes, places_of
from mythpose.models.outputs import BODY, CONSORT, EMBEDDING, LOG_COUNT, MARKS, XY
from mythpose.models.snapping import heatmap_errors
from thangka_data.core.annotation import ABSENT, HIDDEN
from thangka_data.core.schema import Schema

_WEIGHTS = {"box": 2.0, "class": 1.0, "joints": 1.0, "association": 1.5, "structure": 1.0}


class _Scales(NamedTuple):
    """Within the terms of Eq. 24. The paper has none, so its loss has all at 1."""

    overlap: float = 1.0
    edges: float = 1.0
    places: float = 1.0
    marks: float = 1.0
    association: float = 1.0


_OUR_SCALES = _Scales(overlap=2.0, edges=0.5, places=6.0, marks=0.5, association=0.6)
_BODY_SCALE, _COUNT_SCALE = 0.5, 0.5  # against the hint of a consort


class Loss(nn.Module):
    def __init__(self, schema: Schema, structure: StructuralLoss | None = None, literal: bool = False) -> None:
        super().__init__()
        self.literal, self.scales = literal, _Scales() if literal else _OUR_SCALES
        self.structure, self.names = structure, [name for name in _WEIGHTS if structure or name != "structure"]
        self.sigmas = nn.Buffer(torch.tensor(schema.sigmas, dtype=torch.float32))
        self.slots_of_part = nn.Buffer(torch.tensor(schema.slots_of_part))
        self.weights = nn.Buffer(torch.tensor([_WEIGHTS[name] for name in self.names]))

    def forward(self, raw: Raw, targets: Targets) -> Tensor:
        """The weighted terms. On a GPU, no shape depends on the labels' values."""
        all_boxes = boxes_of(raw.edges.detach(), raw.anchors)
        given = assign_anchors(all_boxes, raw.parts, raw.anchors, targets, all_boxes.is_cpu, self.literal)
        # From here on there is a row for each of a limb's anchors. Those that it did not win weigh nothing.
        limb = torch.arange(len(given.cells), device=all_boxes.device).repeat_interleave(given.cells.shape[1])
        total = given.quality.sum().clamp(1)
        shares = given.quality.flatten() / total
        anchors = raw.anchors[given.anchors.flatten()]
        edges, joints = _at(raw.edges, given.cells), _at(raw.joints, given.cells)
        boxes = boxes_of(edges, anchors)
        true_boxes, true_joints = targets.boxes[limb], targets.keypoints[limb]
        known = self.slots_of_part[targets.classes] & targets.known_joints[targets.images]
        box = self.scales.overlap * _ciou_loss(boxes, true_boxes)
        box = box + self.scales.edges * _edge_loss(edges, anchors, true_boxes)
        joint = self._joint_loss(joints, boxes.detach(), true_boxes, true_joints, known[limb])
        association = self.scales.association * _association(joints, targets, given, self.literal)
        if raw.hints is not None:
            hints = _hint_loss(_at(raw.hints, given.cells), boxes.detach(), targets.hints[limb])
            association = association + (hints * targets.known_hints[limb] * shares).sum()
        terms = [
            (box * shares).sum(),
            _class_loss(raw, targets, given) / total,
            (joint * shares).sum() + _heatmap_loss(raw, targets),
            association,
        ]
        if self.structure:
            bones = self.structure(places_of(joints, boxes.detach()), true_joints, true_boxes)
            terms.append((bones * shares).sum())
        return torch.stack(terms) * self.weights

    def _joint_loss(self, joints: Tensor, boxes: Tensor, true_boxes: Tensor, truth: Tensor, known: Tensor) -> Tensor:
        placed = truth[..., 2] > ABSENT  # (F, K)
        areas = box_area(true_boxes).clamp(1)[:, None]
        errors = (places_of(joints, boxes) - truth[..., XY]).square().sum(2) / (8 * self.sigmas**2 * areas)
        misses = 1 - torch.exp(-errors)
        if not self.literal:  # 1 - OKS has no slope far off, and little when near. The distance itself supplies both.
            misses = (misses + (errors + 1e-4).sqrt()) / 2
        marks = marks_loss(joints[..., MARKS], truth, known)
        return self.scales.places * masked_mean(misses, placed) + self.scales.marks * marks


def _heatmap_loss(raw: Raw, targets: Targets) -> Tensor | float:
    if raw.heatmaps is None:
        return 0.0
    errors = heatmap_errors(raw.heatmaps, targets.images, targets.keypoints[..., XY], targets.boxes)
    placed = targets.keypoints[..., 2] > ABSENT
    return (errors * placed).sum() / placed.sum().clamp(1)


def _hint_loss(hints: Tensor, boxes: Tensor, truth: Tensor) -> Tensor:
    body = F.smooth_l1_loss(hints[:, BODY], in_box_sizes(truth[:, BODY], boxes), reduction="none", beta=0.1).mean(1)
    consort = F.binary_cross_entropy_with_logits(hints[:, CONSORT], truth[:, CONSORT], reduction="none")
    count = F.smooth_l1_loss(hints[:, LOG_COUNT], truth[:, LOG_COUNT], reduction="none", beta=0.3)
    return _BODY_SCALE * body + consort + _COUNT_SCALE * count


def _at(outputs: Tensor, cells: Tensor) -> Tensor:
    """The rows of (B, A, ...) `outputs`. Unlike indexing, `index_select` has a gradient that needs no sort."""
    return outputs.flatten(0, 1).index_select(0, cells.flatten()).float()


def marks_loss(marks: Tensor, truth: Tensor, known: Tensor) -> Tensor:
    """(N,), from (N, K, 2) logits: whether each joint is present, and whether it is covered."""
    placed = truth[..., 2] > ABSENT
    wanted = torch.stack([placed, truth[..., 2] == HIDDEN], 2).float()
    present, covered = F.binary_cross_entropy_with_logits(marks, wanted, reduction="none").unbind(2)
    return masked_mean(present, known) + masked_mean(covered, placed)


def _class_loss(raw: Raw, targets: Targets, given: Assignment) -> Tensor:
    """Neither an ignore region nor a part that the source does not label is taught as background."""
    xs, ys = (raw.anchors[:, :2] / IGNORE_STRIDE).long().unbind(1)
    counted = ~targets.ignored[:, ys, xs, None] & targets.known_parts[:, None]  # (B, A, P)
    places = given.cells * raw.parts.shape[2] + targets.classes.clamp(0)[:, None]
    wanted = given.quality.new_zeros(raw.parts.numel()).index_add_(0, places.flatten(), given.quality.flatten())
    wanted = wanted.view(raw.parts.shape)
    losses = F.binary_cross_entropy_with_logits(raw.parts.float(), wanted, reduction="none")
    return (losses * (counted | (wanted > 0))).sum()


def _ciou_loss(boxes: Tensor, truth: Tensor) -> Tensor:
    """Zheng et al. 2020."""
    overlap = box_iou(boxes, truth)
    span = boxes[:, 2:].maximum(truth[:, 2:]) - boxes[:, :2].minimum(truth[:, :2])
    offset = (boxes[:, :2] + boxes[:, 2:] - truth[:, :2] - truth[:, 2:]) / 2
    own, true = (torch.atan2(*(box[:, 2:] - box[:, :2] + 1e-4).unbind(1)) for box in (boxes, truth))
    aspect = (2 / math.pi * (own - true)) ** 2
    trade = (aspect / (1 - overlap + aspect + 1e-7)).detach()
    return 1 - overlap + offset.square().sum(1) / (span.square().sum(1) + 1e-7) + trade * aspect


def _edge_loss(edges: Tensor, anchors: Tensor, truth: Tensor) -> Tensor:
    """The distribution focal loss (Li et al. 2020): the two bins beside the true distance share it."""
    distances = torch.cat([anchors[:, :2] - truth[:, :2], truth[:, 2:] - anchors[:, :2]], 1) / anchors[:, 2:]
    shares = (1 - (distances.clamp(0, BINS - 1)[..., None] - torch.arange(BINS, device=edges.device)).abs()).clamp(0)
    return -(shares * edges.log_softmax(2)).sum(2).mean(1)


def _association(joints: Tensor, targets: Targets, given: Assignment, literal: bool) -> Tensor:
    """Each limb speaks through its best anchor."""
    if joints.shape[2] == EMBEDDING:
        return joints.new_zeros(())
    embeddings = joints[..., EMBEDDING:].unflatten(0, given.cells.shape)  # (L, T, K, values)
    return association_loss((embeddings * given.leads[..., None, None]).sum(1), given.leads.any(1), targets, literal)
