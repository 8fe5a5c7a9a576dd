"""Putting our Triton kernels into a network, for training on a GPU. The state dict keeps its keys."""

from itertools import zip_longest

import torch
from torch import Tensor, nn

from mythpose.models.batch_norm_cuda import ACTIVATIONS, BatchNormActivation
from mythpose.models.depthwise_cuda import DepthwiseConvolution
from mythpose.models.matmul_conv import is_plain


class FusedBatchNorm(nn.BatchNorm2d):
    def __init__(self, norm: nn.BatchNorm2d, activation: nn.Module) -> None:
        super().__init__(norm.num_features, norm.eps, norm.momentum, device="meta")
        for name in norm.state_dict():
            setattr(self, name, getattr(norm, name))
        self.act = activation

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return self.act(super().forward(x))
        return BatchNormActivation.apply(x, self.weight, self.bias, self, ACTIVATIONS[type(self.act)])


class _TritonDepthwise(nn.Conv2d):
    def forward(self, x: Tensor) -> Tensor:
        if torch.is_autocast_enabled(x.device.type):
            x = x.to(torch.get_autocast_dtype(x.device.type))
        out = DepthwiseConvolution.apply(x, self.weight, self.stride[0])
        return out if self.bias is None else out + self.bias.to(out.dtype)[:, None, None]


def use_triton_kernels(model: nn.Module) -> None:
    _fuse_batch_norms(model)
    for module in model.modules():
        if isinstance(module, nn.Conv2d) and is_plain(module) and _is_usual_depthwise(module):
            module.__class__ = _TritonDepthwise


def _is_usual_depthwise(conv: nn.Conv2d) -> bool:
    size = conv.kernel_size[0]
    centred = size % 2 == 1 and conv.kernel_size == (size, size) and conv.padding == (size // 2, size // 2)
    depthwise = conv.groups == conv.in_channels == conv.out_channels
    return centred and depthwise and conv.groups % 8 == 0 and conv.stride in ((1, 1), (2, 2))


def _fuse_batch_norms(model: nn.Module) -> None:
    for module in list(model.modules()):
        children = list(module.named_children())
        for (name, norm), (next_name, following) in zip_longest(children, children[1:], fillvalue=("", nn.Module())):
            if not isinstance(norm, nn.BatchNorm2d) or norm.num_features % 8:
                continue
            if hasattr(norm, "act"):  # timm's norms hold their activation
                if type(norm.act) in ACTIVATIONS and isinstance(norm.drop, nn.Identity):
                    setattr(module, name, FusedBatchNorm(norm, norm.get_submodule("act")))
            elif isinstance(module, nn.Sequential) and type(following) in ACTIVATIONS:
                setattr(module, name, FusedBatchNorm(norm, following))
                setattr(module, next_name, nn.Identity())
            else:
                setattr(module, name, FusedBatchNorm(norm, nn.Identity()))
