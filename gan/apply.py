"""Ageing a painting of any size with a trained generator."""

import zlib
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch

from gan.networks import GRAIN_SIDE, Generator, grain
from gan.presets import BUNDLED, load_generator
from thangka_data.augment.noise import smooth_noise
from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.imaging.images import (
    encode_image,
    find_images,
    fitted_size,
    output_stems,
    read_image,
    resize,
    size_of,
)
from thangka_data.utils.compiling import compiled
from thangka_data.utils.files import write_atomically
from thangka_data.utils.parallel import parallel_map

_STRENGTHS = (0.5, 1.25)
_UNEVENNESS = (0.1, 0.3)


def to_tensor(pixels: np.ndarray, device: torch.device | str = "cpu") -> torch.Tensor:
    """(B, H, W, 3) bytes to (B, 3, H, W) in [-1, 1]."""
    return torch.from_numpy(pixels).to(device).permute(0, 3, 1, 2) / 127.5 - 1


@compiled(fastmath=True)
def _recolour(pixels: np.ndarray, field: np.ndarray, specks: np.ndarray) -> np.ndarray:
    """Apply a (15, h, W) colour field to (H, W, 3) bytes, interpolating its rows on the way."""
    height, width, _ = pixels.shape
    out, rows, half = np.empty_like(pixels), field.shape[1], np.float32(127.5)
    inputs, total = np.full((5, width), half), np.empty((3, width), np.float32)
    for y in range(height):
        place = min(max((y + 0.5) * rows / height - 0.5, 0), rows - 1)
        top = int(place)
        bottom, down = min(top + 1, rows - 1), np.float32(place - top)
        for x in range(width):
            for c in range(3):
                inputs[c, x] = pixels[y, x, c] - half
            inputs[3, x] = half * specks[y % GRAIN_SIDE, x % GRAIN_SIDE]
        for c in range(3):
            for x in range(width):
                total[c, x] = inputs[c, x] + np.float32(128)
            for k in range(5):
                above, below = field[5 * c + k, top], field[5 * c + k, bottom]
                for x in range(width):
                    total[c, x] += (above[x] + down * (below[x] - above[x])) * inputs[k, x]
        for x in range(width):
            for c in range(3):
                out[y, x, c] = min(max(total[c, x], np.float32(0)), np.float32(255))
    return out


def age(generator: Generator, pixels: np.ndarray, seed: int | None) -> np.ndarray:
    """The aged painting. A seed varies how far it has gone, overall and from place to place."""
    cells = min(generator.most_cells, max(pixels.shape[:2]) / generator.reduction)
    small = resize(pixels, fitted_size(size_of(pixels), cells))
    device = next(generator.parameters()).device
    with torch.inference_mode():
        field = generator.field(to_tensor(small[None], device), torch.Generator(device).manual_seed(seed or 0))
    matrices = field[0].contiguous().cpu().numpy()
    if seed is not None:
        rng = np.random.default_rng(seed)
        strength, unevenness = rng.uniform(*_STRENGTHS), rng.uniform(*_UNEVENNESS)
        mask = strength + unevenness * smooth_noise(rng, size_of(small), rng.uniform(2, 6), octaves=5)
        matrices = matrices * mask.clip(0.15, _STRENGTHS[1])
    widened = cv2.resize(matrices.reshape(-1, small.shape[1]), (pixels.shape[1], len(matrices) * len(small)))
    return _recolour(np.ascontiguousarray(pixels), widened.reshape(len(matrices), len(small), -1), grain())


@cache
def _loaded(path: Path, _stamp: int, device: str) -> Generator:
    return load_generator(path)[0].to(device)


@dataclass(frozen=True)
class Damage:
    """`(pixels, seed) -> pixels`. It holds only a path, so it can be sent to worker processes."""

    path: Path = BUNDLED
    device: str = "cpu"

    def __call__(self, pixels: np.ndarray, seed: int) -> np.ndarray:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # workers share the cores, and sums come out alike for any number of them
        try:
            return age(_loaded(self.path, self.path.stat().st_mtime_ns, self.device), pixels, seed)
        finally:
            torch.set_num_threads(threads)

    def checked(self) -> str:
        """Refuse a bad file before any work starts. Returns a name that changes with the weights."""
        load_generator(self.path)
        return f"{self.path.name} {zlib.crc32(self.path.read_bytes()):08x}"


def _age_file(damage: Damage, out: Path, seed: int, job: tuple[Path, str]) -> Finding | None:
    source, stem = job
    try:
        pixels = read_image(source)
    except (ThangkaError, OSError) as cause:
        return refusal(cause, str(source))
    own_seed = zlib.crc32(f"{seed} {Path(stem).as_posix()}".encode(errors="replace"))
    write_atomically(out / f"{stem}.jpg", encode_image(damage(pixels, own_seed)))
    return None


def age_folder(source: Path, out: Path, damage: Damage, seed: int, overwrite: bool) -> tuple[int, list[Finding]]:
    """Write an aged JPEG of each image. Returns how many, and the images that were refused."""
    damage.checked()
    images = find_images(source, excluding=out)
    jobs = list(zip(images, output_stems(images, source)))
    originals = {image.resolve() for image in images}
    for _, stem in jobs:
        target = out / f"{stem}.jpg"
        if target.resolve() in originals:
            raise ThangkaError(f"{target} is one of the images to age; name another --out")
        if target.exists() and not overwrite:
            raise ThangkaError(f"{target} exists; name another --out, or add --overwrite")
    workers = None if damage.device == "cpu" else 1
    results = parallel_map(partial(_age_file, damage, out, seed), jobs, "Ageing", workers=workers)
    findings = [finding for finding in results if finding]
    return len(jobs) - len(findings), findings
