"""Depthwise convolution of channels-last maps, as Triton kernels that serve every size.

cuDNN compiles a kernel for each such convolution at each size in each process, which takes seconds for one network.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_CELLS, _CHANNELS = 32, 64  # of a tile
_PROGRAMS = 2048
_SIZES = ["cells", "height", "width", "out_height", "out_width", "eighths", "size"]


class DepthwiseConvolution(torch.autograd.Function):
    """An odd, square kernel, padded by half. The stride is 1 or 2, and the channels a multiple of 8."""

    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, stride: int) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        taps = weight.flatten(1).T.contiguous()  # (k·k, C)
        context.save_for_backward(x, weight, taps)
        context.stride = stride
        height, width = (triton.cdiv(side, stride) for side in x.shape[2:])
        return _convolved(x, taps, (height, width), weight.shape[2], stride, transposed=False)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        x, weight, taps = context.saved_tensors
        gradient = gradient.contiguous(memory_format=torch.channels_last)
        for_x = _convolved(gradient, taps, x.shape[2:], weight.shape[2], context.stride, transposed=True)
        return for_x, _weight_gradient(x, weight, gradient, context.stride), None


def _weight_gradient(x: Tensor, weight: Tensor, gradient: Tensor, stride: int) -> Tensor:
    channels, _, size, _ = weight.shape
    out = torch.zeros_like(weight)  # with one input a group, either memory format has one order
    cells = gradient.numel() // channels
    tap_groups, blocks = size * triton.cdiv(size, 3), triton.cdiv(channels, _CHANNELS)
    grid = tap_groups, blocks, min(triton.cdiv(cells, 4 * _CELLS), triton.cdiv(_PROGRAMS, tap_groups * blocks))
    sizes = cells, *x.shape[2:], *gradient.shape[2:], channels // 8
    _correlate[grid](x, gradient, out, *sizes, size, stride, _CELLS, _CHANNELS)
    return out


def _convolved(x: Tensor, taps: Tensor, out_hw: tuple[int, ...], size: int, stride: int, transposed: bool) -> Tensor:
    count, channels = x.shape[:2]
    out = torch.empty((count, channels, *out_hw), dtype=x.dtype, device=x.device, memory_format=torch.channels_last)
    cells = out.numel() // channels
    grid = (triton.cdiv(cells, _CELLS) * triton.cdiv(channels, _CHANNELS),)
    shifts = (0, stride - 1, -1) if transposed else (stride - 1, 0, 1)
    _convolve[grid](x, taps, out, cells, *x.shape[2:], *out_hw, channels // 8, size, *shifts, _CELLS, _CHANNELS)
    return out


@triton.jit(do_not_specialize=[*_SIZES, "up", "down", "sign"])
def _convolve(  # type: ignore[no-untyped-def]
    x, taps, out, cells, height, width, out_height, out_width, eighths, size, up, down, sign,
    CELLS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    # Along each axis, an output at p takes tap t from (p·2^up + sign·(t - size // 2)) / 2^down, where that is whole.
    channels = 8 * eighths  # this tells the compiler that loads can be wide
    blocks = tl.cdiv(channels, CHANNELS)
    channel = tl.program_id(0) % blocks * CHANNELS + tl.arange(0, CHANNELS)[None]
    cell = tl.program_id(0) // blocks * CELLS + tl.arange(0, CELLS)[:, None]
    column, row = cell % out_width, cell // out_width % out_height
    image = x + (cell // (out_width * out_height)).to(tl.int64) * (height * width) * channels + channel
    used = (cell < cells) & (channel < channels)
    total = tl.zeros((CELLS, CHANNELS), tl.float32)
    for i in range(size):
        top = (row << up) + sign * (i - size // 2)
        in_rows = used & (top >= 0) & (top & down == 0) & (top >> down < height)
        for j in range(size):
            left = (column << up) + sign * (j - size // 2)
            inside = in_rows & (left >= 0) & (left & down == 0) & (left >> down < width)
            value = tl.load(image + ((top >> down) * width + (left >> down)) * channels, inside, 0)
            total += value.to(tl.float32) * tl.load(taps + (i * size + j) * channels + channel, channel < channels, 0)
    tl.store(out + cell.to(tl.int64) * channels + channel, total, used)


@triton.jit(do_not_specialize=[*_SIZES, "stride"])
def _correlate(  # type: ignore[no-untyped-def]
    x, gradient, out, cells, height, width, out_height, out_width, eighths, size, stride,
    CELLS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    # A program sums three taps of one row, which share most of what they read.
    channels = 8 * eighths
    i, j = tl.program_id(0) % size, tl.program_id(0) // size * 3
    channel = tl.program_id(1) * CHANNELS + tl.arange(0, CHANNELS)
    used = channel < channels
    first = tl.zeros((CELLS, CHANNELS), tl.float32)
    second, third = first, first
    for start in range(tl.program_id(2) * CELLS, cells, tl.num_programs(2) * CELLS):
        cell = start + tl.arange(0, CELLS)[:, None]
        line = cell // out_width
        top = line % out_height * stride + i - size // 2
        left = cell % out_width * stride + j - size // 2
        inside = (cell < cells) & (top >= 0) & (top < height) & used[None]
        given = tl.load(gradient + cell.to(tl.int64) * channels + channel[None], inside, 0).to(tl.float32)
        place = x + ((line // out_height * height + top) * width + left).to(tl.int64) * channels + channel[None]
        first += given * tl.load(place, inside & (left >= 0) & (left < width), 0)
        second += given * tl.load(place + channels, inside & (left + 1 >= 0) & (left + 1 < width), 0)
        third += given * tl.load(place + 2 * channels, inside & (left + 2 >= 0) & (left + 2 < width), 0)
    tap = out + (channel * size + i) * size + j
    tl.atomic_add(tap, tl.sum(first, 0), used, "relaxed")
    tl.atomic_add(tap + 1, tl.sum(second, 0), used & (j + 1 < size), "relaxed")
    tl.atomic_add(tap + 2, tl.sum(third, 0), used & (j + 2 < size), "relaxed")
