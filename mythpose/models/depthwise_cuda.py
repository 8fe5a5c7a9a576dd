"""Depthwise convolution of channels-last maps, as one Triton kernel for every size.

cuDNN compiles a kernel for each such convolution at each size in each process, which takes seconds for one network.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

_CELLS, _CHANNELS = 64, 32  # of a tile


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
    return torch.nn.grad.conv2d_weight(x, weight.shape, gradient, stride, size // 2, groups=channels)


def _convolved(x: Tensor, taps: Tensor, out_hw: tuple[int, ...], size: int, stride: int, transposed: bool) -> Tensor:
    count, channels = x.shape[:2]
    out = torch.empty((count, channels, *out_hw), dtype=x.dtype, device=x.device, memory_format=torch.channels_last)
    cells = out.numel() // channels
    grid = (triton.cdiv(cells, _CELLS) * triton.cdiv(channels, _CHANNELS),)
    shifts = (0, stride - 1, -1) if transposed else (stride - 1, 0, 1)
    _convolve[grid](x, taps, out, cells, *x.shape[2:], *out_hw, channels // 8, size, *shifts, _CELLS, _CHANNELS)
    return out


@triton.jit(
    do_not_specialize=["cells", "height", "width", "out_height", "out_width", "eighths", "size", "up", "down", "sign"]
)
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
