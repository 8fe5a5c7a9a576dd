import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch

from mythpose.models.scan import scan
from mythpose.models.scan.standard import scan_by_doubling

SHAPES = [(2, 5, 3, 4), (1, 2, 7, 6), (1, 1, 1, 2), (1, 4, 1, 3)]


def plain_loop(decay, drive):
    _, height, width, channels = drive.shape
    halves = []
    for sign, part in ((1, slice(channels // 2)), (-1, slice(channels // 2, None))):
        total = torch.zeros_like(drive[..., part])
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            states = {}
            for y in range(height)[::sign]:
                for x in range(width)[::sign]:
                    before = states.get((y - sign * down, x - sign * across), 0)
                    states[y, x] = decay[:, y, x, part] * before + drive[:, y, x, part]
                    total[:, y, x] += states[y, x]
        halves.append(total)
    return torch.cat(halves, 3)


def compare(fast, shape, device="cpu"):
    torch.manual_seed(0)
    decay, drive, weights = (torch.rand(shape, device=device, requires_grad=True) for _ in range(3))
    results = []
    for function in (plain_loop, fast):
        out = function(decay, drive)
        results.append([out, *torch.autograd.grad((out * weights).sum(), (decay, drive), materialize_grads=True)])
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fast", [scan, scan_by_doubling])
def test_values_and_gradients(fast, shape):
    compare(fast, shape)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("shape", SHAPES)
def test_on_cuda(shape):
    compare(scan, shape, "cuda")


@pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")
def test_the_triton_kernel_in_its_interpreter():
    code = (
        "from functools import partial; from test_scan import *; from mythpose.models.scan import cuda, scan_with\n"
        "for shape in SHAPES: compare(partial(scan_with, cuda), shape)"
    )
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    done = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
