import pytest
import torch

from thangka_data.errors import ThangkaError
from thangka_torch import devices

CUDA = torch.device("cuda")


def test_a_gpu_that_torch_has_no_kernels_for_gives_way_to_the_cpu(monkeypatch, caplog):
    def ones(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nAnd more")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", ones)
    assert devices.choose_device().type == "cpu"
    assert "no kernel image" in caplog.text and "the CPU is used" in caplog.text
    with pytest.raises(ThangkaError, match="no kernel image"):
        devices.choose_device("cuda")


@pytest.mark.parametrize(("error", "chosen"), [(0, "mps"), (1, "cpu")])
def test_mps_is_chosen_only_if_it_computes_what_the_cpu_does(monkeypatch, error, chosen):
    expected, ones = devices._rarer_operators(torch.device("cpu")), torch.ones
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda size, device: ones(size))
    monkeypatch.setattr(devices, "_rarer_operators", lambda device: expected + error * (device.type == "mps"))
    assert devices.choose_device().type == chosen


@pytest.mark.parametrize(("capability", "dtype"), [((6, 1), "float32"), ((7, 5), "float16"), ((9, 0), "bfloat16")])
def test_precision_follows_the_hardware(monkeypatch, capability, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert devices.compute_dtype(CUDA) == getattr(torch, dtype)


def test_triton_needs_a_compiler(monkeypatch, tmp_path):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (7, 5))
    monkeypatch.setattr(devices, "find_spec", lambda _: True)
    monkeypatch.setattr(devices.sysconfig, "get_path", lambda _: tmp_path)
    monkeypatch.delenv("CC", raising=False)
    (tmp_path / "Python.h").touch()
    for compiler in ("/bin/gcc", None):
        monkeypatch.setattr(devices.shutil, "which", {"gcc": compiler}.get)
        assert devices.has_triton.__wrapped__(CUDA) == bool(compiler)
