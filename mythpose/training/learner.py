"""A model with all that changes as it learns."""

import copy
from typing import Any

import torch
from torch import Tensor, distributed, nn

from mythpose.devices import has_fast_bfloat16
from mythpose.network.model import MythPose
from mythpose.training.batches import Targets
from mythpose.training.losses import Loss
from mythpose.training.optimisers import make_optimisers, set_rates
from mythpose.training.settings import TrainSettings

_AVERAGE_EVERY, _AVERAGE_SPAN = 4, 0.08  # steps; and the share of the steps so far that the average remembers


class Learner:
    def __init__(self, model: MythPose, settings: TrainSettings, device: torch.device) -> None:
        self.model, self.device, self.mixed = model.to(device).train(), device, has_fast_bfloat16(device)
        self.loss, self.optimisers = Loss(model.schema).to(device), make_optimisers(model, settings, self.mixed)
        self._forward = nn.parallel.DistributedDataParallel(model) if distributed.is_initialized() else model
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)

    def update(self, pixels: Tensor, targets: Targets, step: int, share_used: float) -> Tensor:
        """Returns the terms of the loss."""
        with torch.autocast(self.device.type, torch.bfloat16, self.mixed):
            raw = self._forward(pixels.to(self.device, non_blocking=True))
        terms = self.loss(raw, Targets(*(tensor.to(self.device, non_blocking=True) for tensor in targets)))
        terms.sum().backward()
        set_rates(self.optimisers, share_used)
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad()
        if step % _AVERAGE_EVERY == 0:
            with torch.no_grad():
                own, averaged = (_floats(model) for model in (self.model, self.averaged))
                torch._foreach_lerp_(averaged, own, _AVERAGE_EVERY / (_AVERAGE_EVERY + _AVERAGE_SPAN * step))
        return terms.detach()

    def state(self) -> list[Any]:
        return [self.model.state_dict(), *(optimiser.state_dict() for optimiser in self.optimisers)]

    def restore(self, state: list[Any]) -> None:
        self.model.load_state_dict(state[0])
        for optimiser, stored in zip(self.optimisers, state[1:]):
            # Fused Adam reads a weight and its moments in one memory order, and files hold them row by row.
            weights = [weight for group in optimiser.param_groups for weight in group["params"]]
            for index, moments in stored["state"].items():
                for name, moment in moments.items():
                    if moment.shape == weights[index].shape:
                        moments[name] = torch.empty_like(weights[index]).copy_(moment)
            optimiser.load_state_dict(stored)


def _floats(model: nn.Module) -> list[Tensor]:
    return [tensor for tensor in (*model.parameters(), *model.buffers()) if tensor.is_floating_point()]
