"""The anchor-free head: at each cell, one limb's part, box and joints."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from mythpose.models.blocks import Conv
from mythpose.models.outputs import BODY, CONSORT, EMBEDDING, HINTS, LOG_COUNT, MARKS, STRIDES, XY
from mythpose.models.snapping import snapped

BINS = 16  # a box's edge is a distribution over this many strides (DFL)


class Raw(NamedTuple):
    edges: Tensor  # (B, A, 4, BINS) logits
    parts: Tensor  # (B, A, P) logits
    joints: Tensor  # (B, A, K, values)
    anchors: Tensor  # (A, 3): x, y and stride, in pixels
    heatmaps: Tensor | None = None  # (B, K, H / 4, W / 4) logits
    hints: Tensor | None = None  # (B, A, 4)


def boxes_of(edges: Tensor, anchors: Tensor) -> Tensor:
    """(..., 4) corners."""
    distances = edges.float().softmax(-1) @ torch.arange(BINS, dtype=torch.float32, device=edges.device)
    distances = distances * anchors[..., 2:]
    return torch.cat([anchors[..., :2] - distances[..., :2], anchors[..., :2] + distances[..., 2:]], -1)


def places_of(joints: Tensor, boxes_xyxy: Tensor) -> Tensor:
    """(..., K, 2) pixels. Joints are stated within their own box, so one range of outputs serves limbs of any size."""
    low, high = boxes_xyxy[..., None, :2], boxes_xyxy[..., None, 2:]
    return (low + high) / 2 + joints[..., XY] * (high - low) / 2


def in_box_sizes(points: Tensor, boxes_xyxy: Tensor) -> Tensor:
    """(N, 2): the way from the middle of each box to a point."""
    middles, sizes = _middles_and_sizes(boxes_xyxy)
    return (points - middles) / sizes


def _middles_and_sizes(boxes_xyxy: Tensor) -> tuple[Tensor, Tensor]:
    low, high = boxes_xyxy[:, :2], boxes_xyxy[:, 2:]
    return (low + high) / 2, (high - low).mean(1, keepdim=True).clamp(1)


def decode(raw: Raw) -> tuple[Tensor, ...]:
    """`decode_anchors` for every anchor, each as (B, A, ...)."""
    count, anchors = raw.parts.shape[:2]
    cells = torch.arange(count * anchors, device=raw.parts.device)
    return tuple(values.unflatten(0, (count, anchors)) for values in decode_anchors(raw, cells))


def decode_anchors(raw: Raw, cells: Tensor) -> tuple[Tensor, ...]:
    """Boxes, part probabilities, and joints with pixels and probabilities in place of their first four values.

    Hints follow, likewise, if the model gives them. `cells` is (N,): image · A + anchor.
    """
    edges, parts, joints = (values.flatten(0, 1)[cells].float() for values in (raw.edges, raw.parts, raw.joints))
    boxes = boxes_of(edges, raw.anchors[cells % len(raw.anchors)])
    places = places_of(joints, boxes)
    if raw.heatmaps is not None:
        places = snapped(raw.heatmaps, cells // len(raw.anchors), places, boxes)
    decoded = boxes, parts.sigmoid(), torch.cat([places, joints[..., MARKS].sigmoid(), joints[..., EMBEDDING:]], -1)
    if raw.hints is None:
        return decoded
    hints, (middles, sizes) = raw.hints.flatten(0, 1)[cells].float(), _middles_and_sizes(boxes)
    bodies = middles + hints[:, BODY] * sizes
    return *decoded, torch.cat([bodies, hints[:, CONSORT, None].sigmoid(), hints[:, LOG_COUNT, None]], 1)


def _last(inputs: int, bias: Tensor) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, len(bias), 1)
    nn.init.normal_(layer.weight, std=0.01)
    layer.bias = nn.Parameter(bias)
    return layer


class Head(nn.Module):
    def __init__(self, widths: list[int], parts: int, slots: int, values: int, hints: bool) -> None:
        super().__init__()
        self.slots = slots
        wide, narrow = widths[0], widths[0] // 2
        near_first = -0.4 * torch.arange(BINS, dtype=torch.float32).repeat(4)  # boxes start four strides wide
        self.edges = nn.ModuleList(
            nn.Sequential(Conv(width, wide, 3), Conv(wide, wide, 3), _last(wide, near_first.clone()))
            for width in widths
        )
        self.parts = nn.ModuleList(
            nn.Sequential(
                *(Conv(width, width, 3, groups=width), Conv(width, wide)),
                *(Conv(wide, wide, 3, groups=wide), Conv(wide, wide)),
                _last(wide, torch.full((parts,), -5.0)),
            )
            for width in widths
        )
        self.joints = nn.ModuleList(
            nn.Sequential(Conv(width, narrow, 3), Conv(narrow, narrow, 3), _last(narrow, torch.zeros(slots * values)))
            for width in widths
        )
        first_hints = torch.zeros(HINTS)
        first_hints[CONSORT] = -3.0
        self.hints = nn.ModuleList(
            nn.Sequential(Conv(width, narrow), _last(narrow, first_hints.clone())) for width in widths if hints
        )

    def forward(self, maps: list[Tensor]) -> Raw:
        edges, parts, joints = (_by_anchor(branches, maps) for branches in (self.edges, self.parts, self.joints))
        anchors = []
        for level, stride in zip(maps, STRIDES):
            ys, xs = torch.meshgrid(
                *(torch.arange(side, device=level.device) for side in level.shape[2:]), indexing="ij"
            )
            anchors.append(stride * torch.stack([xs + 0.5, ys + 0.5, torch.ones_like(xs + 0.5)], 2).flatten(0, 1))
        raw = Raw(edges.unflatten(2, (4, BINS)), parts, joints.unflatten(2, (self.slots, -1)), torch.cat(anchors))
        return raw._replace(hints=_by_anchor(self.hints, maps)) if self.hints else raw


def _by_anchor(branches: nn.ModuleList, maps: list[Tensor]) -> Tensor:
    return torch.cat([branch(level).permute(0, 2, 3, 1).flatten(1, 2) for branch, level in zip(branches, maps)], 1)
