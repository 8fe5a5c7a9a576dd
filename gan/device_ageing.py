"""Ageing in tensors throughout, for a GPU. It follows `ageing.age`, with other random numbers in the mottle."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from gan.networks import CompactGenerator, Generator, grain, to_unit_range
from gan.strength import strength_map
from gan.styles import toned
from thangka_torch.devices import on_launching_thread, sent_ahead
from thangka_torch.graphs import Graphed

_SQUARES = 4  # the sizes that a compact generator is run at


class DeviceAger:
    def __init__(self, generator: Generator, device: torch.device) -> None:
        self._generator, self._device = generator.to(device), device
        self._rng = torch.Generator(device)
        self._grain = torch.tensor(grain(), device=device)
        self._is_local = isinstance(generator, CompactGenerator)  # padding then changes only the cells beside it
        self._field: Callable[..., Tensor] = generator.field
        if self._is_local and device.type == "cuda":
            self._field = Graphed(generator.field, device, _SQUARES)

    def on_array(self, pixels: np.ndarray, strength: np.ndarray, seed: int) -> np.ndarray:
        """Several threads may call it. Their copies to and from the device then overlap."""
        tensors = [torch.from_numpy(array).to(self._device) for array in (pixels, strength)]
        return on_launching_thread(self._device, self._age, *tensors, seed).cpu().numpy()

    def on_tensor(self, pixels: Tensor, seed: int, strength: float) -> Tensor:
        strengths = strength_map(seed, self._generator.field_size((pixels.shape[1], pixels.shape[0])), strength)
        return self._age(pixels, sent_ahead(torch.from_numpy(strengths), self._device), seed)

    @torch.no_grad()
    def _age(self, pixels: Tensor, strength: Tensor, seed: int) -> Tensor:
        """`pixels` is (H, W, 3) bytes, and `strength` has the size of the field."""
        height, width = pixels.shape[:2]
        rows, columns = strength.shape
        image = to_unit_range(pixels[None])
        cell = math.ceil(height / rows - 0.1)  # in pixels. Only whole ones can be pooled on every device
        small = F.avg_pool2d(F.interpolate(image, (cell * rows, cell * columns), mode="bilinear"), cell)
        padded, style = self._padded(small), self._generator.style(seed)
        field = self._field(padded, style, *self._generator.noise(padded, self._rng.manual_seed(seed)))
        field = (toned(field[..., :rows, :columns], small, style) * strength).contiguous()
        field = F.interpolate(field, (height, width), mode="bilinear")[0].unflatten(0, (3, 5))
        if self._grain.shape[0] < height or self._grain.shape[1] < width:
            self._grain = self._grain.repeat(*(math.ceil(a / b) for a, b in zip((height, width), self._grain.shape)))
        aged = image[0] + field[:, 4]
        for column, values in enumerate([*image[0], self._grain[:height, :width]]):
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
