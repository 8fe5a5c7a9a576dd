"""The scan in Triton: one program walks one line of one image, all channels at once."""

import torch
import triton
import triton.language as tl
from torch import Tensor


def forward(decay: Tensor, drive: Tensor) -> Tensor:
    return _states(decay, drive, reverse=False).sum(0)


def backward(decay: Tensor, drive: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor]:
    flows = _states(decay, gradient, reverse=True)
    return (flows * _states(decay, drive, reverse=False, previous=True)).sum(0), flows.sum(0)


def _states(decay: Tensor, drive: Tensor, reverse: bool, previous: bool = False) -> Tensor:
    """(4, B, H, W, C). With `previous`, each place gets the state that arrived there."""
    count, height, width, channels = drive.shape
    states = drive.new_empty(4, *drive.shape)
    block = max(64, triton.next_power_of_2(channels))
    with torch.cuda.device(drive.device if drive.is_cuda else -1):
        grid = (height + width - 1, count, 4)
        _walk[grid](
            decay, drive, states, count, height, width, channels, int(reverse), int(previous), block, num_warps=1
        )
    return states


# Each variant takes seconds to compile, so one serves every size and direction.
@triton.jit(do_not_specialize=["count", "height", "width", "channels", "reverse", "previous"])
def _walk(  # type: ignore[no-untyped-def]
    decay,
    drive,
    states,
    count,
    height,
    width,
    channels,
    reverse,
    previous,
    BLOCK: tl.constexpr,
):
    line, image, direction = tl.program_id(0), tl.program_id(1).to(tl.int64), tl.program_id(2)
    top = tl.maximum(line - width + 1, 0)  # diagonals start on the top edge, then on a side
    left = tl.where(direction == 2, tl.maximum(width - 1 - line, 0), tl.minimum(line, width - 1))
    first = tl.where(direction == 0, line * width, tl.where(direction == 1, line, top * width + left))
    step = tl.where(direction == 0, 1, width + tl.where(direction == 1, 0, 5 - 2 * direction))
    straight = tl.where(direction == 0, tl.where(line < height, width, 0), tl.where(line < width, height, 0))
    length = tl.where(
        direction < 2, straight, tl.minimum(height - top, tl.where(direction == 2, width - left, left + 1))
    )
    channel = tl.arange(0, BLOCK)
    used, downhill = channel < channels, (channel < channels // 2) != (reverse != 0)
    state = tl.zeros((BLOCK,), tl.float32)
    for t in range(length):
        place = (image * height * width + first + step * tl.where(downhill, t, length - 1 - t)) * channels + channel
        kept, added = tl.load(decay + place, used), tl.load(drive + place, used)
        arrived = state
        state = tl.where(reverse != 0, kept * (arrived + added), kept * arrived + added)
        shown = tl.where(reverse != 0, arrived + added, tl.where(previous != 0, arrived, state))
        tl.store(states + direction.to(tl.int64) * count * height * width * channels + place, shown, used)
