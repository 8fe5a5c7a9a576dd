"""Which device to compute on, and what it can do."""

import logging
import os
import shutil
import sysconfig
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch.nn import functional as F

from thangka_data.errors import ThangkaError

Result = TypeVar("Result")
_launcher = ThreadPoolExecutor(1)  # its thread starts on first use
_log = logging.getLogger("thangka")
_WITH_TENSOR_CORES, _WITH_BFLOAT16 = 7, 8  # compute capabilities
_FAILURES = (RuntimeError, AssertionError, ImportError, TypeError)  # how torch refuses a device or an operator


def choose_device(name: str | None = None) -> torch.device:
    """By default CUDA, then Apple's MPS, then the CPU: the first that passes a probe."""
    if name is not None:
        try:
            device = torch.device(f"cuda:{name}" if name.isdecimal() else name)
            _probe(device)
        except _FAILURES as cause:
            raise ThangkaError(
                f"there is no usable device {name!r} ({_first_line(cause)}); leave out --device, or give cpu"
            ) from None
        return device
    for kind, backend in (("cuda", torch.cuda), ("mps", torch.backends.mps)):
        if backend.is_available():
            try:
                _probe(torch.device(kind))
                return torch.device(kind)
            except _FAILURES as cause:
                _log.warning("This build of torch cannot use the GPU (%s), so the CPU is used.", _first_line(cause))
    return torch.device("cpu")


def _first_line(cause: Exception) -> str:
    return str(cause).strip().partition("\n")[0]


def _probe(device: torch.device) -> None:
    """`is_available` is also true for a GPU that the build has no kernels for."""
    if device == torch.device("cuda") and "LOCAL_RANK" in os.environ:  # under torchrun, each process has its own
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    with warnings.catch_warnings(action="ignore"):  # torch's own remarks on such a GPU
        torch.ones(1, device=device).cpu()
    if device.type == "mps":  # which operators it has depends on the versions of macOS and torch
        torch.testing.assert_close(
            _rarer_operators(device), _rarer_operators(torch.device("cpu")), atol=1e-3, rtol=1e-3
        )


def _rarer_operators(device: torch.device) -> torch.Tensor:
    maps = torch.linspace(-1, 1, 128, device=device).view(1, 2, 8, 8).requires_grad_()
    optimiser = torch.optim.Adam([maps], torch.tensor(0.1, device=device), fused=True)
    with torch.enable_grad():
        padded = F.pad(F.interpolate(maps, scale_factor=2, mode="bilinear"), (1, 1, 1, 1), mode="replicate")
        values, places = F.max_pool2d(padded, 5, 1, 2).flatten().sort(stable=True)
        maps.flatten().index_select(0, places[:8] % 128).sum().add(values.sum()).backward()
    optimiser.step()
    pixels = maps.detach()
    warped = F.grid_sample(pixels, pixels.permute(0, 2, 3, 1), align_corners=False).flatten()
    groups = torch.arange(128, device=device) % 4
    return warped.new_zeros(4).scatter_reduce(0, groups, warped, "amax").cpu()


def compute_dtype(device: torch.device) -> torch.dtype:
    """The narrowest float that the hardware is fast in. An emulated one is slower than float32."""
    if device.type == "cuda":
        generation, _ = torch.cuda.get_device_capability(device)
        if generation >= _WITH_BFLOAT16:
            return torch.bfloat16
        return torch.float16 if generation >= _WITH_TENSOR_CORES else torch.float32
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return torch.float32


def autocast(device: torch.device, dtype: torch.dtype) -> torch.autocast:
    """Without the cache of cast weights, which a CUDA graph would freeze."""
    mixed = dtype != torch.float32
    return torch.autocast(device.type, dtype if mixed else None, mixed, cache_enabled=False)


def loss_scaler(device: torch.device, dtype: torch.dtype) -> torch.amp.GradScaler:
    """Small gradients vanish in float16 unless the loss is scaled. With any other type it does nothing."""
    return torch.amp.GradScaler(device.type, init_scale=2.0**10, enabled=dtype == torch.float16)


def sent_ahead(tensor: torch.Tensor, device: torch.device) -> torch.Tensor:
    """Only a copy from pinned memory is sure not to wait for what the GPU is still working on."""
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def on_launching_thread(device: torch.device, function: Callable[..., Result], *arguments: Any) -> Result:
    """A GPU's work goes through one thread, since cuDNN and cuBLAS set themselves up anew in each."""
    if device.type == "cpu":
        return function(*arguments)
    return _launcher.submit(function, *arguments).result()


@contextmanager
def one_torch_thread() -> Iterator[int]:
    """For this thread and those that start meanwhile. It gives the number that there were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield threads
    finally:
        torch.set_num_threads(threads)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Afterwards the caller's random numbers go on as they would have."""
    gpus = [torch.cuda.current_device() if device.index is None else device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for index in gpus:
            torch.cuda.default_generators[index].manual_seed(seed)
        yield


@contextmanager
def memory_guard(remedy: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise ThangkaError(f"the GPU has run out of memory; {remedy}, or close what else is using it") from None


@cache
def has_triton(device: torch.device) -> bool:
    """Windows has CUDA without Triton, and Triton builds its launchers with a C compiler and Python's headers."""
    if device.type != "cuda" or not find_spec("triton"):
        return False
    if torch.cuda.get_device_capability(device)[0] < _WITH_TENSOR_CORES:
        return False
    compilers = [os.environ["CC"]] if "CC" in os.environ else ["gcc", "clang"]
    return any(map(shutil.which, compilers)) and Path(sysconfig.get_path("include"), "Python.h").is_file()
