"""How weights are updated."""

import math
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from mythpose.network.model import MythPose
from mythpose.training.settings import TrainSettings

_RATE, _PAPER_RATE = 6e-3, 1e-3
_PRETRAINED_SHARE, _FINE_TUNING_SHARE = 0.1, 0.2  # of the rate: for a timm backbone, and for a whole checkpoint
_DECAY = 0.05
_WARM_UP, _COOL_DOWN = 0.03, 0.6  # shares of the run
_MOMENTUM = 0.9


class Muon(torch.optim.Optimizer):
    """Momentum made orthogonal (Jordan et al. 2024), scaled to step like AdamW (Liu et al. 2025).

    torch's own takes no convolutions, and always computes in bfloat16, which most CPUs only emulate.
    """

    def __init__(self, weights: list[Tensor], rate: float, dtype: torch.dtype) -> None:
        super().__init__(weights, {"lr": rate})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,), alike = self.param_groups, defaultdict(list)
        for weight in group["params"]:
            alike[weight.shape].append(weight)
        for shape, weights in alike.items():
            gradients = torch.stack([_matrix(weight.grad) for weight in weights])
            state = self.state[weights[0]]
            momentum = state.setdefault("momentum", torch.zeros_like(gradients)).lerp_(gradients, 1 - _MOMENTUM)
            updates = _orthogonal(gradients.lerp_(momentum, _MOMENTUM).to(self.dtype))
            size = 0.2 * math.sqrt(max(shape[0], shape[1:].numel()))
            for weight, update in zip(weights, updates):
                _matrix(weight).mul_(1 - group["lr"] * _DECAY).sub_(update, alpha=group["lr"] * size)


def _matrix(weight: Tensor) -> Tensor:
    """A view, since weights and their gradients are channels-last."""
    return weight.movedim(1, -1).view(len(weight), -1)


def _orthogonal(matrices: Tensor) -> Tensor:
    """Newton–Schulz steps take every singular value near 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(4):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


def make_optimisers(model: MythPose, settings: TrainSettings, mixed: bool) -> list[torch.optim.Optimizer]:
    if settings.preset == "paper":
        optimisers: list[torch.optim.Optimizer] = [torch.optim.Adam(model.parameters(), _PAPER_RATE, fused=True)]
    else:
        hidden, pretrained, rest = list[Tensor](), list[Tensor](), list[Tensor]()
        for name, weight in model.named_parameters():
            is_matrix = weight.ndim == 4 and weight.shape[1] > 3 and name.endswith(".0.weight")  # before a batch norm
            (pretrained if ".pretrained." in name else hidden if is_matrix else rest).append(weight)
        groups: list[dict[str, Any]] = [{"params": rest}, {"params": pretrained, "lr": _RATE * _PRETRAINED_SHARE}]
        optimisers = [
            Muon(hidden, _RATE, torch.bfloat16 if mixed else torch.float32),
            torch.optim.Adam(groups, _RATE, (0.9, 0.99), fused=True),
        ]
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["full_rate"] = group["lr"] * (_FINE_TUNING_SHARE if settings.fine_tuning else 1)
    return optimisers


def set_rates(optimisers: list[torch.optim.Optimizer], share_used: float) -> None:
    """Up, level, then down in a straight line."""
    factor = max(0.02, min(share_used / _WARM_UP, 1, (1 - share_used) / _COOL_DOWN))
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = factor * group["full_rate"]
