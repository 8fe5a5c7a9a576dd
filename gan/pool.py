"""The image pool of Shrivastava et al. (2017). The host chooses, so that a CUDA graph can move the images."""

import numpy as np
import torch
from torch import Tensor

_SIZE = 50


class ImagePool:
    """Shows a discriminator older fakes half of the time, so that it cannot just chase the newest generator."""

    def __init__(self, shape: tuple[int, ...], device: torch.device) -> None:
        self._images = torch.zeros(_SIZE + 1, *shape, device=device)  # the last slot takes what is not kept
        self._filled = 0

    def choose(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(2, count): the slot that each new fake goes into, and whether that slot's image is shown in its place."""
        if self._filled < _SIZE:
            slots = np.minimum(self._filled + np.arange(count), _SIZE)
            self._filled += count
            return np.stack([slots, np.zeros_like(slots)])
        swapped = rng.random(count) < 0.5
        return np.stack([np.where(swapped, rng.permutation(_SIZE)[:count], _SIZE), swapped])

    def exchange(self, fakes: Tensor, choice: Tensor) -> Tensor:
        slots, swapped = choice
        shown = torch.where(swapped.view(-1, *[1] * (fakes.ndim - 1)) > 0, self._images[slots], fakes.detach())
        self._images.index_copy_(0, slots, fakes.detach())
        return shown
