"""One CycleGAN update (Zhu et al. 2017): least-squares, cycle and identity losses, with an image pool."""

import copy
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gan.networks import patch_discriminator
from gan.presets import Preset

_POOL_SIZE = 50
_AVERAGE_DECAY = 0.998


class ImagePool:
    """Shows a discriminator older fakes half of the time, so that it cannot just chase the newest generator."""

    def __init__(self) -> None:
        self.images: list[Tensor] = []

    def exchange(self, batch: Tensor, rng: np.random.Generator) -> Tensor:
        shown = []
        for image in batch.detach():
            if len(self.images) < _POOL_SIZE:
                self.images.append(image.clone())
            elif rng.random() < 0.5:
                slot = rng.integers(_POOL_SIZE)
                image, self.images[slot] = self.images[slot], image.clone()
            shown.append(image)
        return torch.stack(shown)


def _least_squares(scores: Tensor, target: float) -> Tensor:
    return (scores.float() - target).square().mean()


class CycleGan:
    """`age` turns clean into damaged and `restore` back; `judges` tell real damaged, and real clean, from fakes."""

    def __init__(self, preset: Preset, device: torch.device, mixed: bool, compiled: bool = True) -> None:
        self.preset, self.device, self.mixed = preset, device, mixed
        self.age, self.restore = preset.generator(), preset.generator()
        self.generators = nn.ModuleList([self.age, self.restore]).to(device)
        self.judges = nn.ModuleList(
            patch_discriminator(preset.discriminator_width, preset.normalised) for _ in range(2)
        ).to(device)
        self.averaged = copy.deepcopy(self.age).requires_grad_(False)
        self.optimisers = [
            torch.optim.Adam(nets.parameters(), preset.rate, (0.5, 0.999), fused=True)
            for nets in (self.generators, self.judges)
        ]
        self.pools = [ImagePool(), ImagePool()]
        self._losses: Any = (self._generator_losses, self._judge_loss)
        if compiled and device.type == "cuda" and find_spec("triton"):  # Windows has CUDA without Triton
            self._losses = tuple(torch.compile(losses) for losses in self._losses)

    def _precision(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, self.mixed)

    def _generator_losses(self, clean: Tensor, damaged: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with self._precision():
            aged, same_damaged = self.age(torch.cat([clean, damaged])).float().chunk(2)
            restored, same_clean, clean_again = self.restore(torch.cat([damaged, clean, aged])).float().chunk(3)
            damaged_again = self.age(restored).float()
            adversarial = _least_squares(self.judges[0](aged), 1) + _least_squares(self.judges[1](restored), 1)
        cycle = F.l1_loss(clean_again, clean) + F.l1_loss(damaged_again, damaged)
        identity = F.l1_loss(same_clean, clean) + F.l1_loss(same_damaged, damaged)
        return torch.stack([adversarial, cycle, identity]), aged, restored

    def _judge_loss(self, reals: list[Tensor], fakes: list[Tensor]) -> Tensor:
        with self._precision():
            scores = [judge(torch.cat(pair)).chunk(2) for judge, *pair in zip(self.judges, reals, fakes)]
        return torch.stack([_least_squares(real, 1) + _least_squares(fake, 0) for real, fake in scores]).sum() / 2

    def update(self, clean: Tensor, damaged: Tensor, step: int, rate_share: float, rng: np.random.Generator) -> Tensor:
        """Returns the adversarial, cycle, identity and discriminator losses."""
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = self.preset.rate * rate_share
            optimiser.zero_grad()
        self.judges.requires_grad_(False)
        losses, *fakes = self._losses[0](clean, damaged)
        (losses[0] + self.preset.cycle_weight * losses[1] + self.preset.identity_weight * losses[2]).backward()
        self.optimisers[0].step()
        self.judges.requires_grad_(True)
        judged = self._losses[1]([damaged, clean], [pool.exchange(fake, rng) for pool, fake in zip(self.pools, fakes)])
        judged.backward()
        self.optimisers[1].step()
        with torch.no_grad():
            share = 1 - min(_AVERAGE_DECAY, step / (step + 10))
            torch._foreach_lerp_(list(self.averaged.parameters()), list(self.age.parameters()), share)
        return torch.cat([losses, judged[None]]).detach()

    def stateful(self) -> list[Any]:
        return [self.generators, self.judges, self.averaged, *self.optimisers]
