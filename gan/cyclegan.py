"""One CycleGAN update (Zhu et al. 2017): least-squares, cycle and identity losses, with an image pool."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gan.networks import PatchDiscriminator, to_unit_range
from gan.pool import ImagePool
from gan.presets import Preset, load_weights
from gan.styles import STYLE_SIZE
from thangka_torch.devices import autocast, compute_dtype, loss_scaler
from thangka_torch.graphs import Graphed
from thangka_torch.optimisers import fused_adam, restore_moments

_AVERAGE_DECAY = 0.998


def _least_squares(scores: Tensor, target: float) -> Tensor:
    return (scores.float() - target).square().mean()


class CycleGan:
    """`to_damaged` ages and `to_clean` restores. The first discriminator is of damaged paintings."""

    def __init__(self, preset: Preset, device: torch.device) -> None:
        self.preset, self.device = preset, device
        self.to_damaged, self.to_clean = preset.generator(), preset.generator()
        self.generators = nn.ModuleList([self.to_damaged, self.to_clean]).to(device)
        self.discriminators = nn.ModuleList(
            PatchDiscriminator(preset.discriminator_width, preset.normalised) for _ in range(2)
        ).to(device)
        self.averaged = copy.deepcopy(self.to_damaged).requires_grad_(False)
        self._rate = torch.zeros((), device=device)  # a replayed step would not see a new number
        self.optimisers = [
            fused_adam(networks.parameters(), self._rate, (0.5, 0.999), device)
            for networks in (self.generators, self.discriminators)
        ]
        self._dtype = compute_dtype(device)
        self._scaler = loss_scaler(device, self._dtype)
        self._pools = [ImagePool((3, preset.crop, preset.crop), device) for _ in range(2)]
        self._style_pools = [ImagePool((STYLE_SIZE,), device) for _ in range(2)]
        self._run_step: Callable[..., Tensor] = Graphed(self._step, device) if device.type == "cuda" else self._step

    def update(
        self, crops: np.ndarray, styles: np.ndarray, step: int, rate_share: float, rng: np.random.Generator
    ) -> Tensor:
        """Returns the adversarial, cycle, identity and PatchGAN losses.

        `crops` are (2, B, S, S, 3) bytes, clean then damaged, and `styles` those of the paintings they were cut from.
        """
        self._rate.fill_(self.preset.rate * rate_share)
        choices = np.stack([pool.choose(crops.shape[1], rng) for pool in self._pools])
        losses = self._run_step(
            *(torch.from_numpy(array).to(self.device) for array in (crops, styles, choices))
        ).clone()
        with torch.no_grad():
            share = 1 - min(_AVERAGE_DECAY, step / (step + 10))
            torch._foreach_lerp_(list(self.averaged.parameters()), list(self.to_damaged.parameters()), share)
        return losses

    def _step(self, crops: Tensor, styles: Tensor, pool_choices: Tensor) -> Tensor:
        clean, damaged = map(to_unit_range, crops)
        self.discriminators.requires_grad_(False)
        losses, *fakes = self._generator_losses(clean, damaged, *styles)
        adversarial, cycle, identity = losses
        total = adversarial + self.preset.cycle_weight * cycle + self.preset.identity_weight * identity
        self._descend(total, self.optimisers[0])
        self.discriminators.requires_grad_(True)
        shown = [pool.exchange(fake, choice) for pool, fake, choice in zip(self._pools, fakes, pool_choices)]
        wanted = styles.flip(0)
        shown_styles = torch.stack([pool.exchange(*row) for pool, *row in zip(self._style_pools, wanted, pool_choices)])
        discriminator_loss = self._discriminator_loss([damaged, clean], shown, torch.cat([wanted, shown_styles], 1))
        self._descend(discriminator_loss, self.optimisers[1])
        self._scaler.update()
        return torch.cat([losses, discriminator_loss[None]]).detach()

    def _descend(self, loss: Tensor, optimiser: torch.optim.Optimizer) -> None:
        self._scaler.scale(loss).backward()
        self._scaler.step(optimiser)
        optimiser.zero_grad()

    def _generator_losses(
        self, clean: Tensor, damaged: Tensor, clean_style: Tensor, damaged_style: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        with autocast(self.device, self._dtype):
            aged, same_damaged = (
                self.to_damaged(torch.cat([clean, damaged]), damaged_style.repeat(2, 1)).float().chunk(2)
            )
            cleaned = self.to_clean(torch.cat([damaged, clean, aged]), clean_style.repeat(3, 1))
            restored, same_clean, clean_again = cleaned.float().chunk(3)
            damaged_again = self.to_damaged(restored, damaged_style).float()
            scores = self.discriminators[0](aged, damaged_style), self.discriminators[1](restored, clean_style)
        adversarial = _least_squares(scores[0], 1) + _least_squares(scores[1], 1)
        # Only what a generator sees has to come back, or it could never rub out a line.
        errors = (
            F.avg_pool2d(error, self.to_damaged.reduction) for error in (clean_again - clean, damaged_again - damaged)
        )
        cycle = torch.stack([error.abs().mean() for error in errors]).sum()
        identity = F.l1_loss(same_clean, clean) + F.l1_loss(same_damaged, damaged)
        return torch.stack([adversarial, cycle, identity]), aged, restored

    def _discriminator_loss(self, reals: list[Tensor], fakes: list[Tensor], styles: Tensor) -> Tensor:
        with autocast(self.device, self._dtype):
            scores = [
                network(torch.cat(pair), style).chunk(2)
                for network, style, *pair in zip(self.discriminators, styles, reals, fakes)
            ]
        return torch.stack([_least_squares(real, 1) + _least_squares(fake, 0) for real, fake in scores]).sum() / 2

    def state(self) -> list[Any]:
        parts: list[Any] = [self.generators, self.discriminators, self.averaged, *self.optimisers]
        return [part.state_dict() for part in parts]

    def restore(self, state: list[Any]) -> None:
        for network, weights in zip((self.generators, self.discriminators, self.averaged), state):
            load_weights(network, weights)
        for network, weights, optimiser, stored in zip(
            (self.generators, self.discriminators), state, self.optimisers, state[3:]
        ):
            # Moments are stored by position, and version 1 had fewer weights.
            places = [place for place, (name, _) in enumerate(network.named_parameters()) if name in weights]
            restore_moments(optimiser, {"state": {places[old]: moments for old, moments in stored["state"].items()}})
