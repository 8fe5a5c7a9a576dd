"""Ageing in tensors throughout, for a GPU. It follows `ageing.age`, with other random numbers in the mottle."""

import math
import threading
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from gan.networks import GRAIN_SIDE, CompactGenerator, Generator, grain, to_unit_range
from gan.strength import strength_map
from thangka_torch.graphs import Graphed

_SQUARES = 4  # the sizes that a compact generator is run at


class DeviceAger:
    """Threads may share one: their copies to and from the device then overlap."""

    def __init__(self, generator: Generator, device: torch.device) -> None:
        self._generator, self._device = generator.to(device), device
        self._rng = torch.Generator(device)
        self._lock = threading.Lock()
        self._grain = torch.tensor(grain(), device=device)
        self._is_local = isinstance(generator, CompactGenerator)  # padding then changes only the cells beside it
        self._field: Callable[..., Tensor] = generator.field
        if self._is_local and device.type == "cuda":
            self._field = Graphed(generator.field, device, _SQUARES)

    def on_array(self, pixels: np.ndarray, seed: int) -> np.ndarray:
        return self(torch.from_numpy(pixels).to(self._device), seed).cpu().numpy()

    @torch.no_grad()
    def __call__(self, pixels: Tensor, seed: int) -> Tensor:
        """(H, W, 3) bytes."""
        height, width = pixels.shape[:2]
        columns, rows = self._generator.field_size((width, height))
        strength = torch.from_numpy(strength_map(seed, (columns, rows)))
        if self._device.type == "cuda":
            strength = strength.pin_memory()
        with self._lock:
            image = to_unit_range(pixels[None])
            small = self._padded(F.adaptive_avg_pool2d(image, (rows, columns)))
            field = self._field(small, *self._generator.noise(small, self._rng.manual_seed(seed)))
            field = field[..., :rows, :columns] * strength.to(self._device, non_blocking=True)
            field = F.interpolate(field.contiguous(), (height, width), mode="bilinear")[0].unflatten(0, (3, 5))
            specks = self._grain.repeat(math.ceil(height / GRAIN_SIDE), math.ceil(width / GRAIN_SIDE))
            aged = image[0] + field[:, 4]
            for column, values in enumerate([*image[0], specks[:height, :width]]):
                aged.addcmul_(field[:, column], values)
            aged = aged.mul_(127.5).add_(128).clamp_(0, 255)
            return aged.permute(1, 2, 0).to(torch.uint8, memory_format=torch.contiguous_format)

    def _padded(self, small: Tensor) -> Tensor:
        """To one of a few squares, since each new shape costs a GPU far more than an image does."""
        if not self._is_local:
            return small
        rows, columns = small.shape[2:]
        unit = self._generator.most_cells // _SQUARES
        side = unit * math.ceil(max(rows, columns) / unit)
        return F.pad(small, (0, side - columns, 0, side - rows), mode="replicate")
