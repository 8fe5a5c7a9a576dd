"""Fusing batch norms with their activations, for training on a GPU. The state dict keeps its keys."""

from itertools import zip_longest

from torch import Tensor, nn

from mythpose.models.batch_norm_cuda import ACTIVATIONS, BatchNormActivation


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


def fuse_batch_norms(model: nn.Module) -> None:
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
