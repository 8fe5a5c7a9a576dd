import copy
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest
import torch
from torch import nn


def compare_norms(device):
    from mythpose.models.fusing import FusedBatchNorm, use_triton_kernels

    torch.manual_seed(0)
    for channels, activation in ((8, nn.SiLU()), (40, nn.ReLU()), (16, nn.Tanh())):
        plain = nn.Sequential(nn.BatchNorm2d(channels), activation).to(device)
        nn.init.normal_(plain[0].weight), nn.init.normal_(plain[0].bias)
        use_triton_kernels(fused := copy.deepcopy(plain))
        assert isinstance(fused[0], FusedBatchNorm)
        x = (30 + torch.randn(3, 9, 11, channels, device=device)).permute(0, 3, 1, 2).requires_grad_()
        gradient = torch.randn(3, 9, 11, 2 * channels, device=device).permute(0, 3, 1, 2)[:, channels:]
        results = []
        for module in (plain, fused):
            out = module(x)
            gradients = torch.autograd.grad(out, [x, *module.parameters()], gradient)
            results.append([out, *gradients, module[0].running_mean, module[0].running_var, module.eval()(x)])
        torch.testing.assert_close(*results, atol=2e-3, rtol=1e-3)
        assert list(fused.state_dict()) == list(plain.state_dict())


def compare_convolutions(device):
    from mythpose.models.fusing import use_triton_kernels

    for channels, size, stride in ((8, 3, 1), (40, 5, 2), (16, 3, 2)):
        plain = nn.Conv2d(channels, channels, size, stride, size // 2, groups=channels).to(device)
        use_triton_kernels(ours := copy.deepcopy(plain))
        assert type(ours) is not nn.Conv2d
        ours.to(memory_format=torch.channels_last)
        x = torch.randn(2, channels, 7, 6, device=device, requires_grad=True)
        gradient = torch.randn_like(plain(x))
        results = [[m(x), *torch.autograd.grad(m(x), [x, *m.parameters()], gradient)] for m in (plain, ours)]
        torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_on_cuda():
    compare_norms("cuda")
    compare_convolutions("cuda")


@pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")
def test_in_the_interpreter():
    done = subprocess.run([sys.executable, __file__], env=os.environ | {"TRITON_INTERPRET": "1"}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


if __name__ == "__main__":
    compare_norms("cpu")
    compare_convolutions("cpu")
