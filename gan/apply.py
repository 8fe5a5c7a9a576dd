"""The damage simulator as the augmenter calls it, and `gan apply`."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from gan.device_ageing import DeviceAger
from gan.networks import Generator
from gan.presets import BUNDLED, load_generator
from gan.strength import strength_map
from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.imaging.images import encode_image, find_images, output_stems, read_image, size_of
from thangka_data.imaging.limits import within_memory
from thangka_data.utils.files import stamp_of, write_atomically
from thangka_data.utils.parallel import core_count, parallel_map
from thangka_data.utils.report import counted
from thangka_data.utils.serving import serving
from thangka_torch.devices import one_torch_thread

_MOST_PIXELS_ON_A_GPU = 16_000_000  # each takes 100 bytes there
_MESSAGE_BYTES = 2**23


@cache
def _generator(path: Path, _stamp: str) -> Generator:
    return load_generator(path)[0]


@cache
def _device_ager(path: Path, _stamp: str, device: torch.device) -> DeviceAger:
    return DeviceAger(load_generator(path)[0], device)


@dataclass(frozen=True)
class Damage:
    """`(pixels, seed) -> pixels`. It holds only a path, so it can be sent to worker processes."""

    path: Path = BUNDLED
    strength: float = 1.0
    device: str = "cpu"  # part of its name, so that a job is not resumed on another
    gpu: Callable[..., np.ndarray] | None = field(default=None, repr=False)  # set by `on`

    def __call__(self, pixels: np.ndarray, seed: int) -> np.ndarray:
        generator = _generator(self.path, stamp_of(self.path))
        if self.gpu and pixels.shape[0] * pixels.shape[1] <= _MOST_PIXELS_ON_A_GPU:
            strength = strength_map(seed, generator.field_size(size_of(pixels)), self.strength)
            return self.gpu(np.ascontiguousarray(pixels), strength, seed)
        from gan.ageing import age  # numba is slow to import

        with one_torch_thread():  # workers share the cores, and sums come out alike for any number of them
            return age(generator, pixels, seed, self.strength)

    def on_device(self, pixels: torch.Tensor, seed: int) -> torch.Tensor:
        return _device_ager(self.path, stamp_of(self.path), pixels.device).on_tensor(pixels, seed, self.strength)

    @contextmanager
    def on(self, device: torch.device, workers: int | None = None) -> Iterator["Damage"]:
        """A copy that ages on this device, also in up to so many workers that start meanwhile."""
        if device.type == "cpu":
            yield self
            return
        _generator(self.path, stamp_of(self.path))  # forked workers inherit it
        ager = DeviceAger(load_generator(self.path)[0], device)
        with serving(ager.on_array, workers or core_count(), _MESSAGE_BYTES) as served:
            yield replace(self, device=device.type, gpu=served)

    def checked(self) -> str:
        """Refuse a bad file before any work starts. Returns a name that changes with the weights."""
        load_generator(self.path)
        return f"{self.path.name} {zlib.crc32(self.path.read_bytes()):08x}"


@dataclass(frozen=True)
class AgedImages:
    out: Path
    paths: list[Path]
    findings: list[Finding]  # the images that were refused

    def __str__(self) -> str:
        return f"Wrote {counted(len(self.paths), 'aged image')} to {self.out}."


def _age_file(damage: Damage, out: Path, seed: int, overwrite: bool, job: tuple[Path, str]) -> Path | Finding:
    source, stem = job
    own_seed = zlib.crc32(f"{seed} {Path(stem).as_posix()}".encode(errors="replace"))
    try:
        pixels = read_image(source)
        with within_memory(size_of(pixels)):
            data = encode_image(damage(pixels, own_seed))
    except (ThangkaError, OSError) as cause:
        return refusal(cause, str(source))
    target = out / f"{stem}.jpg"
    if overwrite or not target.exists():
        write_atomically(target, data)
    elif not target.is_file() or target.read_bytes() != data:  # the same bytes are an interrupted run's
        raise ThangkaError(f"{target} exists; name another --out, or add --overwrite")
    return target


def age_folder(source: Path, out: Path, damage: Damage, seed: int, overwrite: bool) -> AgedImages:
    """Write an aged JPEG of each image."""
    damage.checked()
    images = find_images(source, excluding=out)
    jobs = list(zip(images, output_stems(images, source)))
    originals = {image.resolve() for image in images}
    taken: list[tuple[Path, str]] = []
    free: list[tuple[Path, str]] = []
    for image, stem in jobs:
        target = out / f"{stem}.jpg"
        exists = target.exists()
        if exists and target.resolve() in originals:
            raise ThangkaError(f"{target} is one of the images to age; name another --out")
        (taken if exists else free).append((image, stem))
    work = partial(_age_file, damage, out, seed, overwrite)
    # Files that exist go first, so that someone else's stops the run early.
    outcomes = list(parallel_map(work, taken + free, "Ageing"))
    paths = [outcome for outcome in outcomes if isinstance(outcome, Path)]
    return AgedImages(out, paths, [outcome for outcome in outcomes if isinstance(outcome, Finding)])
