"""How many runs of a study fit on this machine at once."""

import os

import torch

from mythpose.training.settings import GPU_BYTES_A_PIXEL, TrainSettings
from thangka_data.utils.parallel import core_count

_BYTES_A_PROCESS = 3.5e9  # torch, and a full cache of images
_CORES_A_GPU_RUN = 4
_ASSUMED_MEMORY = 8e9


def runs_at_once(settings: TrainSettings, device: torch.device, images: int) -> int:
    """On a CPU, torch does best with one run a core. A small network leaves a GPU room for several."""
    step_bytes = GPU_BYTES_A_PIXEL * settings.batch * settings.imgsz**2
    if device.type == "cpu":
        return max(1, min(core_count(), int(_memory() / (_BYTES_A_PROCESS + 2 * step_bytes))))  # in float32
    if device.type != "cuda":
        return 1
    image_bytes = 3 * images * (2 * settings.imgsz) ** 2  # at most
    fitting = torch.cuda.mem_get_info(device)[0] / (_BYTES_A_PROCESS + step_bytes + image_bytes)
    return max(1, min(core_count() // _CORES_A_GPU_RUN, int(fitting), int(_memory() / _BYTES_A_PROCESS)))


def _memory() -> float:
    """Windows has no sysconf."""
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else _ASSUMED_MEMORY
