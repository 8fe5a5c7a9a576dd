"""The scan compiled for the CPU.

Rows are taken one at a time, as flat vectors of W·C values, so every loop is long and vectorises. The backward
channels are read from the bottom row upwards, which turns their column and diagonals into the forward ones. A
diagonal's state stays in one place while the row slides over it. Only the scan along the row needs both ways.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor

from thangka_data.utils.compiling import compiled

_compiled = compiled(fastmath=True, nogil=True)
_WORTH_A_THREAD = 200_000  # values
# A tuple's length is part of its type. One of C zeros tells the compiler how far apart a row's dependencies are.
Lanes = tuple[int, ...]


def forward(decay: Tensor, drive: Tensor) -> Tensor:
    total = torch.empty_like(drive)
    _for_each_image(_forward, decay, drive, total)
    return total


def backward(decay: Tensor, drive: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
    for_decay, for_drive = torch.empty_like(drive), torch.empty_like(drive)
    _for_each_image(_backward, decay, drive, gradient, for_decay, for_drive)
    return for_decay, for_drive


def _for_each_image(kernel: Callable[..., None], *maps: Tensor) -> None:
    count, height, width, channels = maps[0].shape
    arrays = [tensor.numpy().reshape(count, height, -1) for tensor in maps]
    forwards = np.tile(np.arange(channels) < channels // 2, width).astype(arrays[0].dtype)
    threads = max(1, min(torch.get_num_threads(), count, maps[0].numel() // _WORTH_A_THREAD))
    jobs = [(*parts, forwards, (0,) * channels) for parts in zip(*(np.array_split(array, threads) for array in arrays))]
    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(kernel, *job) for job in jobs[1:]]
        kernel(*jobs[0])
        for other in others:
            other.result()


@_compiled
def _choose(forwards: np.ndarray, if_forward: np.ndarray, if_backward: np.ndarray, row: np.ndarray) -> None:
    for i in range(len(row)):
        first, second = if_forward[i], if_backward[i]
        row[i] = first if forwards[i] else second


@_compiled
def _read(image: np.ndarray, y: int, forwards: np.ndarray, row: np.ndarray) -> None:
    _choose(forwards, image[y], image[-1 - y], row)


@_compiled
def _write(row: np.ndarray, y: int, forwards: np.ndarray, image: np.ndarray) -> None:
    for target, wanted in ((image[y], np.float32(1)), (image[-1 - y], np.float32(0))):
        for i in range(len(row)):
            new, old = row[i], target[i]
            target[i] = new if forwards[i] == wanted else old


@_compiled
def _along_row(a: np.ndarray, b: np.ndarray, left: np.ndarray, right: np.ndarray, lanes: Lanes) -> None:
    """Afterwards left[i] is the state that arrives at i from the left, and right[i + C] the one from the right."""
    step, last = np.uint64(len(lanes)), np.uint64(len(a) - 1)
    for i in range(np.uint64(len(a))):
        left[i + step] = a[i] * left[i] + b[i]
    for i in range(np.uint64(len(a))):
        right[last - i] = a[last - i] * right[last - i + step] + b[last - i]


@_compiled
def _lines(states: np.ndarray, y: int, size: int, channels: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The states of the columns and of both diagonals that cross row y."""
    falling, rising = states.shape[1] - size - y * channels, y * channels
    return states[0, :size], states[1, falling : falling + size], states[2, rising : rising + size]


@_compiled
def _forward(decay: np.ndarray, drive: np.ndarray, out: np.ndarray, forwards: np.ndarray, lanes: Lanes) -> None:
    (count, height, size), channels = drive.shape, len(lanes)
    rows, sides = np.empty((3, size), drive.dtype), np.zeros((2, size + channels), drive.dtype)
    a, b, total, left, right = rows[0], rows[1], rows[2], sides[0], sides[1]
    for image in range(count):
        states = np.zeros((3, size + height * channels), drive.dtype)
        for y in range(height):
            _read(decay[image], y, forwards, a)
            _read(drive[image], y, forwards, b)
            _along_row(a, b, left, right, lanes)
            _choose(forwards, left[channels:], right, total)
            for state in _lines(states, y, size, channels):
                for i in range(size):
                    state[i] = a[i] * state[i] + b[i]
                    total[i] += state[i]
            _write(total, y, forwards, out[image])


@_compiled
def _backward(
    decay: np.ndarray,
    drive: np.ndarray,
    gradient: np.ndarray,
    for_decay: np.ndarray,
    for_drive: np.ndarray,
    forwards: np.ndarray,
    lanes: Lanes,
) -> None:
    (count, height, size), channels = drive.shape, len(lanes)
    rows, sides = np.empty((5, size), drive.dtype), np.zeros((4, size + channels), drive.dtype)
    a, b, given, of_a, of_b = rows[0], rows[1], rows[2], rows[3], rows[4]
    arrived = np.empty((height, 3, size), drive.dtype)
    for image in range(count):
        states = np.zeros((3, size + height * channels), drive.dtype)
        for y in range(height):
            _read(decay[image], y, forwards, a)
            _read(drive[image], y, forwards, b)
            for line, state in enumerate(_lines(states, y, size, channels)):
                before = arrived[y, line]
                for i in range(size):
                    before[i] = state[i]
                    state[i] = a[i] * state[i] + b[i]
        states.fill(0)  # from here on they carry the gradient back
        for y in range(height - 1, -1, -1):
            _read(decay[image], y, forwards, a)
            _read(drive[image], y, forwards, b)
            _read(gradient[image], y, forwards, given)
            _along_row(a, b, sides[0], sides[1], lanes)
            for i in range(size):
                b[i] = a[i] * given[i]
            _along_row(a, b, sides[2], sides[3], lanes)
            _choose(forwards, sides[3, channels:], sides[2], of_b)
            _choose(forwards, sides[0], sides[1, channels:], of_a)
            for i in range(size):
                of_b[i] += given[i]
                of_a[i] *= of_b[i]
            for line, state in enumerate(_lines(states, y, size, channels)):
                before = arrived[y, line]
                for i in range(size):  # three loops, since one over so many arrays would not vectorise
                    state[i] += given[i]
                    of_b[i] += state[i]
                for i in range(size):
                    of_a[i] += state[i] * before[i]
                for i in range(size):
                    state[i] *= a[i]
            _write(of_a, y, forwards, for_decay[image])
            _write(of_b, y, forwards, for_drive[image])
