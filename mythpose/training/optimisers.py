"""How weights are updated."""

import math
from collections import defaultdict
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn

from mythpose.models.families import Network
from mythpose.models.model import MythPose
from mythpose.training.settings import TrainSettings
from thangka_torch.graphs import side_by_side
from thangka_torch.optimisers import fused_adam

_RATE, _ADAM_RATE = 6e-3, 1e-3
_PRETRAINED_SHARE, _FINE_TUNING_SHARE = 0.1, 0.2  # of the rate: for a timm backbone, and for a whole checkpoint
_VIT_SHARE, _VIT_DECAY = 0.025, 0.8  # for its last block; and for each block, of the next one's
_USUAL_BATCH = 16
_DECAY = 0.05
_WARM_UP, _COOL_DOWN = 0.03, 0.6  # shares of the run
_MOMENTUM = 0.9


class Muon(torch.optim.Optimizer):
    """Momentum made orthogonal (Jordan et al. 2024), scaled to step like AdamW (Liu et al. 2025).

    torch's own takes no convolutions, and always computes in bfloat16, which most CPUs only emulate.
    """

    _step_supports_amp_scaling = True  # a GradScaler then sets `grad_scale` and `found_inf`, and does not wait

    def __init__(self, weights: list[Tensor], rate: float, dtype: torch.dtype) -> None:
        super().__init__(weights, {"lr": rate})
        self.dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        by_shape = defaultdict(list)
        for weight in group["params"]:
            by_shape[weight.shape].append(weight)
        overflowed = getattr(self, "found_inf", None)
        rate = group["lr"] if overflowed is None else group["lr"] * (overflowed == 0)
        torch._foreach_mul_(group["params"], 1 - rate * _DECAY)
        side_by_side([partial(self._step_alike, weights, rate, overflowed) for weights in by_shape.values()])

    def _step_alike(self, weights: list[Tensor], rate: Tensor, overflowed: Tensor | None) -> None:
        gradients = torch.stack([_matrix(cast(Tensor, weight.grad)) for weight in weights])
        state = self.state[weights[0]]
        if "momentum" not in state:
            state["momentum"] = torch.zeros_like(gradients)
        momentum = state["momentum"]
        if overflowed is not None:  # such a step leaves the momentum as it is
            gradients = torch.where(overflowed == 0, gradients / self.grad_scale, momentum)  # type: ignore[attr-defined]
        momentum.lerp_(gradients, 1 - _MOMENTUM)
        updates = _orthogonal(gradients.lerp_(momentum, _MOMENTUM).to(self.dtype))
        size = 0.2 * math.sqrt(max(gradients.shape[1:]))
        torch._foreach_sub_(list(map(_matrix, weights)), (updates.float().contiguous() * (rate * size)).unbind())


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


def make_optimisers(model: Network, settings: TrainSettings, dtype: torch.dtype) -> list[torch.optim.Optimizer]:
    device = next(model.parameters()).device
    normed = {conv.weight for conv in model.modules() if isinstance(conv, nn.Conv2d) and conv.bias is None}
    hidden, pretrained, rest = list[Tensor](), list[Tensor](), list[Tensor]()
    for name, weight in model.named_parameters():
        if name.startswith("vit.pretrained."):
            continue
        if settings.optimiser == "adam":
            rest.append(weight)
        elif model.architecture.backbone and (".pretrained." in name or name.startswith("trunk.")):
            pretrained.append(weight)
        else:
            (hidden if weight in normed and weight.shape[1] > 3 else rest).append(weight)
    vits = _vit_groups(model)
    if settings.optimiser == "adam":
        rate = _ADAM_RATE
        optimisers: list[torch.optim.Optimizer] = [fused_adam([{"params": rest}, *vits], rate, (0.9, 0.999), device)]
    else:
        rate = _RATE
        groups: list[dict[str, Any]] = [{"params": rest}, {"params": pretrained, "lr": rate * _PRETRAINED_SHARE}, *vits]
        optimisers = [
            Muon(hidden, rate, dtype if dtype == torch.bfloat16 else torch.float32),
            fused_adam(groups, rate, (0.9, 0.99), device),
        ]
    share = _FINE_TUNING_SHARE if settings.fine_tuning else 1.0
    if settings.optimiser != "adam" and not settings.on_crops:  # a larger batch has fewer steps to go as far in
        share *= min(max(math.sqrt(settings.batch / _USUAL_BATCH), 1), 2)
    if settings.lr:
        share = settings.lr / rate
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["full_rate"] = group["lr"] * share
            group["lr"] = torch.zeros((), device=device)  # a replayed step would not see a new number
    return optimisers


def _vit_groups(model: Network) -> list[dict[str, Any]]:
    blocks = model.vit.pretrained.blocks if isinstance(model, MythPose) and model.vit else []
    return [
        {"params": list(block.parameters()), "lr": _RATE * _VIT_SHARE * _VIT_DECAY**depth}
        for depth, block in enumerate(blocks[::-1])
        if next(block.parameters()).requires_grad
    ]


def set_rates(optimisers: list[torch.optim.Optimizer], share_used: float, cosine: bool, warm_up: bool = True) -> None:
    """Up, then down: along a cosine, or level and then in a straight line."""
    falling = (1 + math.cos(math.pi * share_used)) / 2 if cosine else min(1, (1 - share_used) / _COOL_DOWN)
    factor = max(0.02, min(share_used / _WARM_UP, falling) if warm_up else falling)
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"].fill_(factor * group["full_rate"])
