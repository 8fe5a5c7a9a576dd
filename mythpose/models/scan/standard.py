"""The scan in standard operators, for ONNX and for devices without a kernel."""

import torch
from torch import Tensor
from torch.nn import functional as F

DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # a step down and a step across


def scan_by_doubling(decay: Tensor, drive: Tensor) -> Tensor:
    """Each round doubles the stretch that every state has seen (Hillis and Steele 1986)."""
    half = decay.shape[3] // 2
    halves = ((1, slice(None, half)), (-1, slice(half, None)))
    return torch.cat([_one_way(decay[..., part], drive[..., part], sign) for sign, part in halves], 3)


def _one_way(decay: Tensor, drive: Tensor, sign: int) -> Tensor:
    height, width = decay.shape[1:3]
    total = torch.zeros_like(drive)
    for down, across in DIRECTIONS:
        kept, state, reach = decay, drive, 1
        while reach * down < height and reach * abs(across) < width:
            y, x = sign * reach * down, sign * reach * across
            state = state + kept * F.pad(state, (0, 0, x, -x, y, -y))
            kept, reach = kept * F.pad(kept, (0, 0, x, -x, y, -y)), 2 * reach
        total = total + state
    return total
