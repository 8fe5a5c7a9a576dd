"""A plain CycleGAN loop in eager float32, on our networks, with no data to load. Prints its steps a second.

python benchmarks/peer_cyclegan.py PRESET DEVICE
"""

import sys
from itertools import chain

import torch
from common import seconds_each
from torch.nn import functional as F

from gan.networks import PatchDiscriminator
from gan.presets import PRESETS
from gan.styles import STYLE_SIZE


def least_squares(scores, target):
    return F.mse_loss(scores, torch.full_like(scores, target))


def main(preset, device):
    generators = [preset.generator().to(device) for _ in range(2)]
    discriminators = [PatchDiscriminator(preset.discriminator_width, preset.normalised).to(device) for _ in range(2)]
    optimisers = [
        torch.optim.Adam(chain(*(network.parameters() for network in networks)), preset.rate, (0.5, 0.999))
        for networks in (generators, discriminators)
    ]
    reals = torch.rand(2, preset.batch, 3, preset.crop, preset.crop, device=device) * 2 - 1
    style = torch.zeros(preset.batch, STYLE_SIZE, device=device)

    def descend(optimiser, loss):
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    def step():
        for network in discriminators:
            network.requires_grad_(False)
        fakes = [generators[own](reals[1 - own], style) for own in (0, 1)]
        adversarial = sum(least_squares(discriminators[own](fakes[own], style), 1) for own in (0, 1))
        cycle = sum(F.l1_loss(generators[own](fakes[1 - own], style), reals[own]) for own in (0, 1))
        identity = sum(F.l1_loss(generators[own](reals[own], style), reals[own]) for own in (0, 1))
        descend(optimisers[0], adversarial + preset.cycle_weight * cycle + preset.identity_weight * identity)
        loss = 0
        for network, real, fake in zip(discriminators, reals, fakes):
            network.requires_grad_(True)
            loss = loss + (least_squares(network(real, style), 1) + least_squares(network(fake.detach(), style), 0)) / 2
        descend(optimisers[1], loss)

    synchronise = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    print(1 / seconds_each(step, synchronise, repeats=21 if device.type == "cuda" else 1))


if __name__ == "__main__":
    main(PRESETS[sys.argv[1]], torch.device(sys.argv[2]))
