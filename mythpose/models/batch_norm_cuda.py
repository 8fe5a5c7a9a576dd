"""Batch norm and its activation in training, as Triton kernels: two passes forwards, two backwards.

torch takes nearly twice as many passes over a channels-last map, and slower ones. A map is (rows, C), and C a multiple
of 8. Each kernel takes a second to compile, so one variant serves every size and activation.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

ACTIVATIONS = {torch.nn.Identity: 0, torch.nn.ReLU: 1, torch.nn.SiLU: 2}
_ROWS, _CHANNELS = 64, 32  # of a tile
_PROGRAMS = 1024
_kernel = triton.jit(do_not_specialize=["rows", "eighths", "stride_eighths", "activation", "second_pass"])


class BatchNormActivation(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor, norm: Any, activation: int) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        out, channels = torch.empty_like(x), x.shape[1]
        statistics = weight.new_zeros(4, channels)  # two sums, then the mean and the inverse deviation
        running = norm.running_mean, norm.running_var, norm.momentum, norm.eps
        _two_passes(_forward, x, out, statistics, weight, bias, *running, activation)
        context.save_for_backward(x, weight, bias, statistics)
        context.activation = activation
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        x, weight, bias, statistics = context.saved_tensors
        gradient = gradient.permute(0, 2, 3, 1).reshape(-1, x.shape[1])  # part of a concatenation needs no copy
        if gradient.stride(1) != 1 or gradient.stride(0) % 8:
            gradient = gradient.contiguous()
        for_x, sums = torch.empty_like(x), weight.new_zeros(2, x.shape[1])
        given = gradient, gradient.stride(0) // 8
        _two_passes(_backward, x, for_x, statistics, weight, bias, *given, sums, context.activation)
        return for_x, sums[1], sums[0], None, None


def _two_passes(kernel: Any, x: Tensor, *arguments: Any) -> None:
    channels = x.shape[1]
    rows = x.numel() // channels
    across = triton.cdiv(channels, _CHANNELS)
    grid = across, min(triton.cdiv(rows, 2 * _ROWS), triton.cdiv(_PROGRAMS, across))
    for second_pass in (0, 1):
        kernel[grid](x, *arguments, rows, channels // 8, second_pass, _ROWS, _CHANNELS)


@_kernel
def _forward(  # type: ignore[no-untyped-def]
    x, out, statistics, weight, bias, running_mean, running_var, momentum, eps, activation,
    rows, eighths, second_pass, ROWS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    channels = 8 * eighths  # this tells the compiler that loads can be wide
    channel = tl.program_id(0) * CHANNELS + tl.arange(0, CHANNELS)
    used = channel < channels
    first, step = tl.program_id(1) * ROWS, tl.num_programs(1) * ROWS
    origin = tl.load(x + channel, used, 0).to(tl.float32)  # sums about a sample lose no digits to a large mean
    if second_pass == 0:
        total, squares = tl.zeros((ROWS, CHANNELS), tl.float32), tl.zeros((ROWS, CHANNELS), tl.float32)
        for start in range(first, rows, step):
            row = start + tl.arange(0, ROWS)[:, None].to(tl.int64)
            inside = (row < rows) & used[None]
            value = tl.where(inside, tl.load(x + row * channels + channel[None], inside).to(tl.float32) - origin, 0)
            total += value
            squares += value * value
        tl.atomic_add(statistics + channel, tl.sum(total, 0), used, "relaxed")
        tl.atomic_add(statistics + channels + channel, tl.sum(squares, 0), used, "relaxed")
    else:
        offset = tl.load(statistics + channel, used, 0) / rows
        variance = tl.maximum(tl.load(statistics + channels + channel, used, 0) / rows - offset * offset, 0)
        mean, inverse = origin + offset, tl.rsqrt(variance + eps)
        if first == 0:
            tl.store(statistics + 2 * channels + channel, mean, used)
            tl.store(statistics + 3 * channels + channel, inverse, used)
            old_mean, old_variance = tl.load(running_mean + channel, used), tl.load(running_var + channel, used)
            unbiased = variance * rows / tl.maximum(rows - 1, 1)
            tl.store(running_mean + channel, old_mean + momentum * (mean - old_mean), used)
            tl.store(running_var + channel, old_variance + momentum * (unbiased - old_variance), used)
        scale = inverse * tl.load(weight + channel, used, 0)
        shift = tl.load(bias + channel, used, 0) - mean * scale
        for start in range(first, rows, step):
            row = start + tl.arange(0, ROWS)[:, None].to(tl.int64)
            inside = (row < rows) & used[None]
            value = tl.load(x + row * channels + channel[None], inside).to(tl.float32) * scale + shift
            if activation == 1:
                value = tl.maximum(value, 0)
            elif activation == 2:
                value = value * tl.sigmoid(value)
            tl.store(out + row * channels + channel[None], value, inside)


@_kernel
def _backward(  # type: ignore[no-untyped-def]
    x, for_x, statistics, weight, bias, gradient, stride_eighths, sums, activation,
    rows, eighths, second_pass, ROWS: tl.constexpr, CHANNELS: tl.constexpr,
):  # fmt: skip
    channels, stride = 8 * eighths, 8 * stride_eighths
    channel = tl.program_id(0) * CHANNELS + tl.arange(0, CHANNELS)
    used = channel < channels
    mean = tl.load(statistics + 2 * channels + channel, used, 0)
    inverse = tl.load(statistics + 3 * channels + channel, used, 0)
    scale, shift = tl.load(weight + channel, used, 0), tl.load(bias + channel, used, 0)
    # The first pass sums the gradients of the bias and the weight. The second needs their means.
    for_bias = tl.load(sums + channel, used, 0) / rows
    for_weight = tl.load(sums + channels + channel, used, 0) / rows
    total, moment = tl.zeros((ROWS, CHANNELS), tl.float32), tl.zeros((ROWS, CHANNELS), tl.float32)
    for start in range(tl.program_id(1) * ROWS, rows, tl.num_programs(1) * ROWS):
        row = start + tl.arange(0, ROWS)[:, None].to(tl.int64)
        inside = (row < rows) & used[None]
        normal = (tl.load(x + row * channels + channel[None], inside, 0).to(tl.float32) - mean) * inverse
        given = tl.load(gradient + row * stride + channel[None], inside, 0).to(tl.float32)
        value = normal * scale + shift
        if activation == 1:
            given = tl.where(value > 0, given, 0)
        elif activation == 2:
            gate = tl.sigmoid(value)
            given = given * gate * (1 + value * (1 - gate))
        if second_pass == 0:
            total += given
            moment += given * normal
        else:
            result = (given - for_bias - normal * for_weight) * (scale * inverse)
            tl.store(for_x + row * channels + channel[None], result, inside)
    if second_pass == 0:
        tl.atomic_add(sums + channel, tl.sum(total, 0), used, "relaxed")
        tl.atomic_add(sums + channels + channel, tl.sum(moment, 0), used, "relaxed")
