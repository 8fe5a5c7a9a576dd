"""Random training crops from a folder of paintings, in bounded memory."""

from pathlib import Path

import numpy as np

from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.imaging.images import fitted_size, read_reduced, resize, size_of

_LONGEST_SIDE = 1600  # the scale at which generators are applied
_SHELF = 96


class CropSource:
    """Keeps a shelf of decoded paintings. In a larger collection, each batch swaps one for the next."""

    def __init__(self, paths: list[Path], crop: int, rng: np.random.Generator) -> None:
        self.crop = crop
        self.findings: list[Finding] = []
        self._waiting = [paths[index] for index in rng.permutation(len(paths))]
        self.shelf: list[tuple[Path, np.ndarray]] = []
        self._fill()
        if not self.shelf:
            raise ThangkaError(f"none of the images can be read; the first: {self.findings[0]}")

    def _fill(self) -> None:
        while self._waiting and len(self.shelf) < _SHELF:
            path = self._waiting.pop(0)
            try:
                pixels = read_reduced(path, _LONGEST_SIDE).pixels
            except (ThangkaError, OSError) as cause:
                self.findings.append(refusal(cause, str(path)))
                continue
            width, height = fitted_size(size_of(pixels), min(_LONGEST_SIDE, max(pixels.shape)))
            self.shelf.append((path, resize(pixels, (max(width, self.crop), max(height, self.crop)))))

    def batch(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count, crop, crop, 3)"""
        if self._waiting:
            self._waiting.append(self.shelf.pop(0)[0])
            self._fill()
        crops = []
        for index in rng.integers(len(self.shelf), size=count):
            pixels = self.shelf[index][1]
            top, left = (rng.integers(side - self.crop + 1) for side in pixels.shape[:2])
            crops.append(pixels[top : top + self.crop, left : left + self.crop][:, :: rng.choice((1, -1))])
        return np.stack(crops)
