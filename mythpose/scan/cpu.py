"""The scan compiled for the CPU.

An image is copied into flat buffers with a border of zeros, its backward channels mirrored. A step in any direction
is then one fixed offset, and the loops run over long contiguous stretches, which vectorise.
"""

import numba
import numpy as np
import torch
from torch import Tensor

from mythpose.scan.standard import DIRECTIONS

_compiled = numba.njit(cache=True, fastmath=True, nogil=True)


def forward(decay: Tensor, drive: Tensor) -> Tensor:
    total = torch.empty_like(drive)
    _forward(decay.numpy(), drive.numpy(), total.numpy())
    return total


def backward(decay: Tensor, drive: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
    for_decay, for_drive = torch.empty_like(drive), torch.empty_like(drive)
    _backward(decay.numpy(), drive.numpy(), gradient.numpy(), for_decay.numpy(), for_drive.numpy())
    return for_decay, for_drive


@_compiled
def _exchange(image: np.ndarray, buffer: np.ndarray, inward: bool) -> None:
    """Copy between an (H, W, C) image and a buffer. Indices are unsigned, which spares a test for negative ones."""
    height, width, channels = image.shape
    flat, half = image.ravel(), channels // 2
    for y in range(height):
        for x in range(width):
            place = ((y + 1) * (width + 1) + x + 1) * channels
            own, mirror = (y * width + x) * channels, (height * width - 1 - y * width - x) * channels
            for source, first, last in ((own, 0, half), (mirror, half, channels)):
                for c in range(first, last):
                    if inward:
                        buffer[np.uint64(place + c)] = flat[np.uint64(source + c)]
                    else:
                        flat[np.uint64(source + c)] = buffer[np.uint64(place + c)]


@_compiled
def _recur(decay: np.ndarray, drive: np.ndarray, state: np.ndarray, start: int, end: int, step: int) -> None:
    """state[i] = decay[i]·state[i - step] + drive[i]. The border's zero decay ends each line."""
    for at in range(start, end, step):
        for i in range(at, min(at + step, end)):
            here = np.uint64(i)
            state[here] = decay[here] * state[np.uint64(i - step)] + drive[here]


@_compiled
def _forward(decay: np.ndarray, drive: np.ndarray, out: np.ndarray) -> None:
    count, height, width, channels = drive.shape
    row = (width + 1) * channels
    start, end = row + channels, (height + 1) * row
    a, b, state, total = np.zeros((4, end + start), drive.dtype)
    for image in range(count):
        _exchange(decay[image], a, True)
        _exchange(drive[image], b, True)
        total[:] = 0
        for down, across in DIRECTIONS:
            _recur(a, b, state, start, end, down * row + across * channels)
            total += state
        _exchange(out[image], total, False)


@_compiled
def _backward(
    decay: np.ndarray, drive: np.ndarray, gradient: np.ndarray, for_decay: np.ndarray, for_drive: np.ndarray
) -> None:
    count, height, width, channels = drive.shape
    row = (width + 1) * channels
    start, end = row + channels, (height + 1) * row
    a, b, given, state, passed, of_a, of_b = np.zeros((7, end + start), drive.dtype)
    for image in range(count):
        _exchange(decay[image], a, True)
        _exchange(drive[image], b, True)
        _exchange(gradient[image], given, True)
        of_a[:] = 0
        of_b[:] = 0
        for down, across in DIRECTIONS:
            step = down * row + across * channels
            _recur(a, b, state, start, end, step)
            for at in range(end, start, -step):
                for i in range(max(at - step, start), at):
                    here = np.uint64(i)
                    own = given[here] + passed[np.uint64(i + step)]
                    passed[here] = a[here] * own
                    of_b[here] += own
                    of_a[here] += own * state[np.uint64(i - step)]
        _exchange(for_decay[image], of_a, False)
        _exchange(for_drive[image], of_b, False)
