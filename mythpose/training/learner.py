"""A model with all that changes as it learns."""

import copy
from collections import deque
from typing import Any

import torch
from torch import Tensor, distributed, nn

from mythpose.data.targets import Targets
from mythpose.losses.heatmap import HeatmapLoss
from mythpose.losses.pose import Loss
from mythpose.losses.structure import StructuralLoss
from mythpose.models.families import Network
from mythpose.training.optimisers import make_optimisers, set_rates
from mythpose.training.settings import TrainSettings
from thangka_data.core.annotation import Annotation
from thangka_torch.devices import autocast, compute_dtype, has_triton, loss_scaler
from thangka_torch.graphs import Graphed
from thangka_torch.optimisers import restore_moments

_AVERAGE_EVERY, _AVERAGE_SPAN = 4, 0.08  # steps; and the share of the steps so far that the average remembers
_STEPS_AHEAD = 2
_SPARE_LIMBS, _SPARE_PAIRS = 1.3, 2.0  # room for later batches, since each larger one needs a new graph


class Learner:
    def __init__(
        self,
        model: Network,
        settings: TrainSettings,
        device: torch.device,
        labels: list[Annotation],
        graphed: bool = True,
    ) -> None:
        """A single GPU replays its steps from a CUDA graph, unless `graphed` is off."""
        self.model, self.device = model.to(device).train(), device
        self.averaged = copy.deepcopy(model).eval().requires_grad_(False)
        self._on_crops, self._dtype = settings.on_crops, compute_dtype(device)
        structure = StructuralLoss(model.schema, labels, settings.structure) if settings.structure else None
        self.loss = (HeatmapLoss if settings.on_crops else Loss)(model.schema, structure, settings.literal).to(device)
        self.optimisers = make_optimisers(model, settings, self._dtype)
        self._scaler = loss_scaler(device, self._dtype)
        self._literal = settings.literal
        self._averaging = _floats(self.averaged), _floats(model)
        self._network: nn.Module = model
        if distributed.is_initialized():  # some timm models compute branches that give none of our maps
            unused = bool(model.architecture.backbone)
            self._network = nn.parallel.DistributedDataParallel(model, find_unused_parameters=unused)
        self._graphed: Graphed | None = None
        self._limb_room = self._pair_room = 0
        self._queued: deque[torch.cuda.Event] = deque()
        if graphed and device.type == "cuda" and self._network is model:
            self._graphed = Graphed(self._step, device)
            if has_triton(device):  # launched from Python, these kernels would cost more than they save
                from mythpose.models.fusing import use_triton_kernels

                use_triton_kernels(model)

    def update(self, pixels: Tensor, targets: Targets, step: int, share_used: float) -> Tensor:
        """Returns the terms of the loss."""
        set_rates(self.optimisers, share_used, cosine=self._on_crops, warm_up=not (self._on_crops and self._literal))
        pixels, *labels = (tensor.to(self.device, non_blocking=True) for tensor in (pixels, *targets))
        if self._graphed:
            terms = self._graphed(pixels, *self._padded(Targets(*labels))).clone()
            self._keep_pace()
        else:
            terms = self._step(pixels, *labels)
        with torch.no_grad():
            if self._literal:  # the papers keep no average
                torch._foreach_copy_(*self._averaging)
            elif step % _AVERAGE_EVERY == 0:
                torch._foreach_lerp_(*self._averaging, _AVERAGE_EVERY / (_AVERAGE_EVERY + _AVERAGE_SPAN * step))
        return terms

    def _step(self, pixels: Tensor, *labels: Tensor) -> Tensor:
        with autocast(self.device, self._dtype):
            raw = self._network(pixels)
        terms = self.loss(raw, Targets(*labels))
        self._scaler.scale(terms.sum()).backward()
        for optimiser in self.optimisers:
            self._scaler.step(optimiser)
            optimiser.zero_grad()
        self._scaler.update()
        return terms.detach()

    def _keep_pace(self) -> None:
        """Stay just ahead of the GPU: each waiting batch takes memory, and the clock should be the GPU's."""
        self._queued.append(torch.cuda.current_stream(self.device).record_event())
        if len(self._queued) > _STEPS_AHEAD:
            self._queued.popleft().synchronize()

    def _padded(self, targets: Targets) -> Targets:
        limbs, pairs = len(targets.classes), len(targets.pairs)
        if limbs > self._limb_room or pairs > self._pair_room:
            spare = 1 if self._on_crops else _SPARE_LIMBS  # there is always one row a crop
            self._limb_room = max(self._limb_room, round(spare * limbs))
            self._pair_room = max(self._pair_room, round(_SPARE_PAIRS * pairs))
        return targets.padded(self._limb_room, self._pair_room)

    def state(self) -> list[Any]:
        return [self.model.state_dict(), *(optimiser.state_dict() for optimiser in self.optimisers)]

    def restore(self, state: list[Any]) -> None:
        self.model.load_state_dict(state[0])
        for optimiser, stored in zip(self.optimisers, state[1:]):
            restore_moments(optimiser, stored)


def _floats(model: nn.Module) -> list[Tensor]:
    return [tensor for tensor in (*model.parameters(), *model.buffers()) if tensor.is_floating_point()]
