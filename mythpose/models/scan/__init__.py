"""The selective scan of Eq. 8: one first-order recurrence, h[t] = decay[t]·h[t-1] + drive[t], along four directions.

Maps are (B, H, W, C). Each row, column and diagonal is scanned by itself, and the four results are summed in place.
The upper half of the channels runs backwards. The gradient is the same recurrence, run the other way.
"""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from mythpose.models.scan.standard import scan_by_doubling
from thangka_torch.devices import has_triton


class _CompiledScan(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, decay: Tensor, drive: Tensor, kernels: ModuleType) -> Tensor:
        decay, drive = decay.detach().contiguous(), drive.detach().contiguous()
        context.kernels = kernels
        context.save_for_backward(decay, drive)  # the states are cheaper to redo than to keep
        return kernels.forward(decay, drive)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        for_decay, for_drive = context.kernels.backward(*context.saved_tensors, gradient.contiguous())
        return for_decay, for_drive, None


def scan_with(kernels: ModuleType, decay: Tensor, drive: Tensor) -> Tensor:
    return _CompiledScan.apply(decay, drive, kernels)


def scan(decay: Tensor, drive: Tensor) -> Tensor:
    if torch.compiler.is_exporting():
        return scan_by_doubling(decay, drive)
    if decay.device.type == "cpu":
        from mythpose.models.scan import cpu

        return scan_with(cpu, decay, drive)
    if has_triton(decay.device):
        from mythpose.models.scan import cuda

        return scan_with(cuda, decay, drive)
    return scan_by_doubling(decay, drive)
