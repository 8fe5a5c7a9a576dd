"""The scan against mambapy's `pscan`, on any device.

    python benchmarks/kernel_speed.py [--device cuda]

Needs mambapy.
"""

import argparse
from functools import partial

import torch
from common import seconds_each
from mambapy.pscan import pscan

from mythpose.models.scan import scan
from thangka_torch.devices import choose_device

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


if __name__ == "__main__":
    main()
