"""The stream of batches that a run trains on."""

import signal
from collections.abc import Generator, Iterable

import torch
from torch import Tensor

from mythpose.data.batches import Batches
from mythpose.data.plans import Plans
from mythpose.data.renderer import Renderer
from mythpose.data.targets import Targets
from thangka_data.errors import ThangkaError
from thangka_data.utils.parallel import without_opencv_threads


def stream_batches(
    batches: Batches, keys: Iterable[tuple[int, float]], device: torch.device, workers: int, cores: int
) -> Generator[tuple[Tensor, Targets], None, None]:
    """Close it, to stop its workers."""
    renderer = Renderer(batches, device, cores) if isinstance(batches, Plans) else None
    loader = torch.utils.data.DataLoader(
        batches,
        batch_size=None,
        sampler=keys,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        worker_init_fn=_start_worker,
    )
    with without_opencv_threads():  # the images are small, and torch or the workers need the cores
        try:
            for batch in loader:
                if isinstance(batch, ThangkaError):
                    raise batch
                images, targets = batch
                yield renderer(images) if renderer else images, targets
        finally:
            if renderer:
                renderer.close()


def _start_worker(_number: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
