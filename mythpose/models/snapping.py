"""Snapping joints to heatmaps. The head says whose joint lies about where, and a heatmap says exactly where."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mythpose.models.blocks import Conv
from mythpose.models.outputs import HEATMAP_STRIDE, STRIDES

# Lengths are in longer sides of the limb's box.
_REACH, _POINTS = 0.24, 9  # a joint is sought in a window of 9×9 points
_HEAD_SPREAD = 0.1  # how far the head is usually out
_LABEL_SPREAD = 0.035


class HeatmapHead(nn.Sequential):
    """From maps of stride 8 to (B, K, H / 4, W / 4) logits. Each holds one kind of joint, for all limbs at once."""

    def __init__(self, inputs: int, width: int, slots: int) -> None:
        finer = STRIDES[0] // HEATMAP_STRIDE
        last = nn.Conv2d(width, slots * finer**2, 1)
        super().__init__(Conv(inputs, width), Conv(width, width, 3), last, nn.PixelShuffle(finer))
        nn.init.normal_(last.weight, std=0.01)


def snapped(heatmaps: Tensor, images: Tensor, places: Tensor, boxes_xyxy: Tensor) -> Tensor:
    """(N, K, 2): the mean of each joint's heatmap, under a Gaussian round its place. `images` is (N,) indices."""
    points, logits, squares = _windows(heatmaps, images, places, boxes_xyxy)
    shares = (logits - squares / (2 * _HEAD_SPREAD**2)).softmax(2)
    return (shares[..., None] * points).sum(2)


def heatmap_errors(heatmaps: Tensor, images: Tensor, true_places: Tensor, true_boxes: Tensor) -> Tensor:
    """(N, K): how far each joint's window is from a Gaussian at its middle, as a Kullback–Leibler divergence.

    Only the windows are taught, so unlabelled figures are never taught as background.
    """
    _, logits, squares = _windows(heatmaps, images, true_places, true_boxes)
    wanted = (-squares / (2 * _LABEL_SPREAD**2)).log_softmax(0)
    return (wanted.exp() * (wanted - logits.log_softmax(2))).sum(2)


def _windows(heatmaps: Tensor, images: Tensor, places: Tensor, boxes_xyxy: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The (N, K, W, 2) points round each place, their (N, K, W) logits, and (W,) squared distances from it."""
    count, slots, height, width = heatmaps.shape
    steps = torch.linspace(-_REACH, _REACH, _POINTS, device=places.device)
    offsets = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), 2).flatten(0, 1)
    sides = (boxes_xyxy[:, 2:] - boxes_xyxy[:, :2]).amax(1)
    points = places[:, :, None] + sides[:, None, None, None] * offsets
    # The images are laid one below another, so that one call samples them all.
    xs, ys = (points / HEATMAP_STRIDE).unbind(3)
    ys = ys.clamp(0.5, height - 0.5) + height * images[:, None, None]
    grid = torch.stack([xs / width, ys / (count * height)], 3) * 2 - 1
    column = heatmaps.float().transpose(0, 1).reshape(slots, 1, count * height, width)
    logits = F.grid_sample(column, grid.transpose(0, 1), padding_mode="border", align_corners=False)
    return points, logits[:, 0].transpose(0, 1), offsets.square().sum(1)
