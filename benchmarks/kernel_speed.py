"""The scan against mambapy's `pscan`, and a CycleGAN step against the published recipe's, on any device.

    python benchmarks/kernel_speed.py [--device cuda]

Needs mambapy. The CycleGAN part runs only on a GPU.
"""

import argparse
from functools import partial

import numpy as np
import torch
from common import seconds_each
from mambapy.pscan import pscan

from gan.cyclegan import CycleGan
from gan.presets import PRESETS
from mythpose.models.devices import choose_device, has_fast_bfloat16
from mythpose.models.scan import scan

BATCH, CHANNELS = 8, 16


def both_ways(function, *inputs):
    torch.autograd.grad(function(*inputs), inputs, inputs[1].detach())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    device = choose_device(parser.parse_args().device)
    wait = torch.get_device_module(device).synchronize
    for side in (80, 160):
        times = []
        # pscan gets its four directions already laid out as sequences, which is free for it here.
        for function, shape in ((scan, (BATCH, side, side, CHANNELS)), (pscan, (4 * BATCH, side * side, CHANNELS, 1))):
            inputs = [torch.rand(shape, device=device, requires_grad=True) for _ in range(2)]
            times.append(seconds_each(partial(both_ways, function, *inputs), wait))
        ours, theirs = (1000 * seconds for seconds in times)
        print(f"{side}², {device}: scan {ours:.1f} ms, pscan {theirs:.1f} ms, {theirs / ours:.1f}×")
    if device.type == "cuda":
        images, rng = torch.rand(2, 1, 3, 256, 256, device=device), np.random.default_rng(0)
        for name, tuned in (("eager, float32", False), ("gan train", True)):
            model = CycleGan(PRESETS["paper"], device, tuned and has_fast_bfloat16(device), compiled=tuned)
            seconds = seconds_each(partial(model.update, *images, 1, 1.0, rng), wait, 50)
            print(f"{name}: {1 / seconds:.1f} steps a second")


if __name__ == "__main__":
    main()
