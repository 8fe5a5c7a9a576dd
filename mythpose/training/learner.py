"""A model with all that changes as it learns."""

import copy
from functools import partial
from typing import Any

import torch
from torch import Tensor, distributed, nn

from mythpose.data.batches import Targets
from mythpose.losses.heatmap import HeatmapLoss
from mythpose.losses.pose import Loss
from mythpose.losses.structure import StructuralLoss
from mythpose.models.devices import has_fast_bfloat16
from mythpose.models.families import Network
from mythpose.training.optimisers import make_optimisers, set_rates
from mythpose.training.replay import ReplayedStep
from mythpose.training.settings import TrainSettings
from thangka_data.core.annotation import Annotation

_AVERAGE_EVERY, _AVERAGE_SPAN = 4, 0.08  # steps; and the share of the steps so far that the average remembers
_STEPS_BEFORE_REPLAY = 3  # at each size; they compile kernels and make the optimisers' state


class Learner:
    def __init__(self, model: Network, settings: TrainSettings, device: torch.device, labels: list[Annotation]) -> None:
        self.model, self.device, self.mixed = model.to(device).train(), device, has_fast_bfloat16(device)
        structure = StructuralLoss(model.schema, labels, settings.structure) if settings.structure else None
        self.loss = (HeatmapLoss if settings.on_crops else Loss)(model.schema, structure).to(device)
        self.optimisers, self._cosine = make_optimisers(model, settings, self.mixed), settings.on_crops
        self._network = nn.parallel.DistributedDataParallel(model) if distributed.is_initialized() else model
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)
        self._averaging = _floats(self.averaged), _floats(model)
        self.replays = device.type == "cuda" and self._network is model
        self._replayed: ReplayedStep | None = None
        self._shape, self._repeats = torch.Size(), 0

    def update(self, pixels: Tensor, targets: Targets, step: int, share_used: float) -> Tensor:
        """Returns the terms of the loss."""
        pixels, *labels = (tensor.to(self.device, non_blocking=True) for tensor in (pixels, *targets))
        loss = partial(self.loss, targets=Targets(*labels))
        set_rates(self.optimisers, share_used, self._cosine)
        if replayed := self._replay_for(pixels):
            terms = replayed(pixels, loss)
        else:
            terms = loss(self._forward(pixels))
            terms.sum().backward()
            self._optimise()
        if step % _AVERAGE_EVERY == 0:
            with torch.no_grad():
                torch._foreach_lerp_(*self._averaging, _AVERAGE_EVERY / (_AVERAGE_EVERY + _AVERAGE_SPAN * step))
        return terms.detach()

    def _forward(self, pixels: Tensor) -> Any:
        with torch.autocast(self.device.type, torch.bfloat16, self.mixed, cache_enabled=False):
            return self._network(pixels)

    def _optimise(self) -> None:
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad()

    def _replay_for(self, pixels: Tensor) -> ReplayedStep | None:
        if pixels.shape != self._shape:
            self._shape, self._repeats, self._replayed = pixels.shape, 0, None
        if self.replays and self._repeats == _STEPS_BEFORE_REPLAY:
            weights: list[Tensor] = [weight for weight in self.model.parameters() if weight.requires_grad]
            self._replayed = ReplayedStep(self._forward, weights, self._optimise, pixels)
        self._repeats += 1
        return self._replayed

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
            optimiser.load_state_dict(optimiser.state_dict() | {"state": stored["state"]})  # the rest is the device's


def _floats(model: nn.Module) -> list[Tensor]:
    return [tensor for tensor in (*model.parameters(), *model.buffers()) if tensor.is_floating_point()]
