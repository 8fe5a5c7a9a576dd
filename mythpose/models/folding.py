"""Folding batch norms into the convolutions before them, for prediction."""

from itertools import pairwise
from typing import TypeVar

import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

Module = TypeVar("Module", bound=nn.Module)
# The blocks of these modules run a convolution and its norm in the order that they declare them.
_IN_ORDER = ("timm.layers.conv_bn_act", "timm.models._efficientnet_blocks", "timm.models.hrnet", "timm.models.resnet")


def folded(model: Module) -> Module:
    """In place. After this the model can only predict."""
    for module in list(model.eval().modules()):
        if isinstance(module, nn.Sequential) or type(module).__module__ in _IN_ORDER:
            for (_, conv), (name, norm) in pairwise(list(module.named_children())):
                if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    statistics = norm.get_buffer("running_mean"), norm.get_buffer("running_var")
                    conv.weight, conv.bias = fuse_conv_bn_weights(
                        conv.weight, conv.bias, *statistics, norm.eps, norm.weight, norm.bias
                    )
                    setattr(module, name, getattr(norm, "act", nn.Identity()))  # timm's norms hold their activation
    return model.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
