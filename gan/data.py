"""Random training crops from a folder of paintings, in bounded memory."""

from collections import deque
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gan.styles import style_of
from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.imaging.images import fitted_size, read_reduced, resize, size_of

_LONGEST_SIDE = 1600  # the scale at which generators are applied
_HELD, _AHEAD = 96, 4


class Held(NamedTuple):
    path: Path
    pixels: np.ndarray
    style: np.ndarray


class CropSource:
    """Holds some decoded paintings. In a larger collection, each batch swaps the oldest for the next."""

    def __init__(self, paths: list[Path], crop: int, rng: np.random.Generator, decoders: Executor) -> None:
        self.crop, self._decoders = crop, decoders
        self.findings: list[Finding] = []
        self.held: deque[Held] = deque()
        self._waiting = deque(paths[index] for index in rng.permutation(len(paths)))
        self._decoding: deque[tuple[Path, Future[Held]]] = deque()
        self._start_decoding(_HELD + _AHEAD)
        while self._decoding and len(self.held) < _HELD:
            self._take_next()
        if not self.held:
            raise ThangkaError(f"none of the images can be read; the first: {self.findings[0]}")

    def _start_decoding(self, count: int) -> None:
        while self._waiting and len(self._decoding) < count:
            path = self._waiting.popleft()
            self._decoding.append((path, self._decoders.submit(self._read, path)))

    def _read(self, path: Path) -> Held:
        pixels = read_reduced(path, _LONGEST_SIDE).pixels
        width, height = fitted_size(size_of(pixels), min(_LONGEST_SIDE, max(pixels.shape)))
        return Held(path, resize(pixels, (max(width, self.crop), max(height, self.crop))), style_of(pixels))

    def _take_next(self) -> None:
        path, decoded = self._decoding.popleft()
        try:
            self.held.append(decoded.result())
        except (ThangkaError, OSError) as cause:
            self.findings.append(refusal(cause, str(path)))
        if len(self.held) > _HELD:
            self._waiting.append(self.held.popleft().path)
        self._start_decoding(_AHEAD)

    def batch(self, count: int, rng: np.random.Generator, wait: bool) -> tuple[np.ndarray, np.ndarray]:
        """(count, crop, crop, 3) and their styles. Unless it may `wait`, it swaps only if the next one is ready."""
        if self._decoding and (wait or self._decoding[0][1].done()):
            self._take_next()
        crops = []
        chosen = [self.held[index] for index in rng.integers(len(self.held), size=count)]
        for _, pixels, _ in chosen:
            top, left = (rng.integers(side - self.crop + 1) for side in pixels.shape[:2])
            crops.append(pixels[top : top + self.crop, left : left + self.crop][:, :: rng.choice((1, -1))])
        return np.stack(crops), np.stack([held.style for held in chosen])
