"""The training run: budget, checkpoints, sample sheets and health warnings."""

from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gan.cyclegan import CycleGan
from gan.data import CropSource
from gan.networks import CompactGenerator
from gan.presets import PRESETS, save_generator
from thangka_data.errors import Finding, ThangkaError
from thangka_data.imaging.drawing import contact_sheet, save_curves, save_picture
from thangka_data.imaging.images import find_images, fitted_size, resize, size_of
from thangka_data.utils.parallel import core_count
from thangka_data.utils.runs import run_folder
from thangka_data.utils.state_files import load_state, save_state
from thangka_data.utils.stopping import Budget, format_duration
from thangka_torch.devices import seeded

_STATE_NAME, _KIND, _VERSION = "state.safetensors", "CycleGAN training state", 2
_LOSS_NAMES = ("adversarial", "cycle", "identity", "discriminator")
_SECONDS_BETWEEN_SAVES = 60
_SAMPLES = 5
_LEAST_CHANGE = 2.0  # mean, in grey levels


@dataclass(frozen=True)
class GanSettings:
    preset: str = "compact"
    steps: int | None = None
    minutes: float | None = None
    holdout: float = 0.0  # the share of damaged paintings kept out of training
    seed: int = 0


def health_warning(before: list[np.ndarray], after: list[np.ndarray]) -> str | None:
    """The two ways in which a CycleGAN fails while its losses look fine."""
    old, new = (np.concatenate([image[::4, ::4].ravel() for image in side]).astype(float) for side in (before, after))
    if ((old - old.mean()) * (new - new.mean())).mean() < 0:
        return "the generator inverts colours; start again with another --seed"
    if np.abs(new - old).mean() < _LEAST_CHANGE:
        return "the generator changes almost nothing; train for longer, and check that the two folders differ"
    return None


@dataclass(frozen=True)
class GanRun:
    generator: Path
    samples: Path  # a sheet of paintings before and after
    history: list[dict[str, float]]  # the step and the mean losses, at each save
    findings: list[Finding]  # the images that could not be read

    def __str__(self) -> str:
        return f"Wrote {self.generator}. Look at {self.samples}, then pass it as --generator."


def train_gan(
    clean: Path,
    damaged: Path,
    out: Path | None,
    settings: GanSettings,
    device: torch.device,
    resume: bool = False,
    log: Callable[[str], None] = print,
) -> GanRun:
    with run_folder(out, Path("runs/gan"), _STATE_NAME, resume) as folder, ThreadPoolExecutor(core_count()) as decoders:
        state: dict[str, Any] = {"step": 0, "seconds": 0.0, "history": []}
        if resume:
            state = load_state(folder / _STATE_NAME, _KIND, _VERSION)
            earlier = GanSettings(**state["settings"])
            new_limits = settings.steps or settings.minutes
            settings = replace(earlier, steps=settings.steps, minutes=settings.minutes) if new_limits else earlier
        with seeded(settings.seed, device):
            return _Trainer(folder, clean, damaged, settings, state, device, decoders, log).run()


class _Trainer:
    def __init__(
        self,
        folder: Path,
        clean: Path,
        damaged: Path,
        settings: GanSettings,
        state: dict[str, Any],
        device: torch.device,
        decoders: Executor,
        log: Callable[[str], None],
    ) -> None:
        self.settings, self.preset, self.log = settings, PRESETS[settings.preset], log
        self.folder, self.step = folder, state["step"]
        self.rng = np.random.default_rng([settings.seed, self.step])
        clean_paths = find_images(clean, excluding=folder)
        damaged_paths, self.held_out = _hold_out(find_images(damaged, excluding=folder), settings)
        self.sources = [
            CropSource(paths, self.preset.crop, self.rng, decoders) for paths in (clean_paths, damaged_paths)
        ]
        shown = [held.pixels for held in islice(self.sources[0].held, _SAMPLES)]
        self.samples = [resize(pixels, fitted_size(size_of(pixels), 480)) for pixels in shown]
        self.result = GanRun(folder / "generator.safetensors", folder / "samples.jpg", state["history"], [])
        self.model = CycleGan(self.preset, device)
        if "parts" in state:
            self.model.restore(state["parts"])
        if self.preset.generator is CompactGenerator:
            kept = self.model.averaged.styles
            kept.copy_(torch.from_numpy(np.resize([held.style for held in self.sources[1].held], kept.shape)))
        steps = settings.steps or (None if settings.minutes else self.preset.steps)
        self.budget = Budget(steps, settings.minutes, state["seconds"])
        log(
            f"Training the {settings.preset} CycleGAN on {device}: "
            f"{len(clean_paths)} clean, {len(damaged_paths)} damaged images."
        )

    def run(self) -> GanRun:
        losses = []
        repeatable = self.model.device.type == "cpu"  # a GPU is not, and would have to wait for the decoding
        with self.budget as budget:
            saved_at = budget.seconds
            finished = budget.share_used(self.step) >= 1
            first_step = self.step + 1
            while not finished:
                batches = [source.batch(self.preset.batch, self.rng, repeatable) for source in self.sources]
                crops, styles = map(np.stack, zip(*batches))
                rate_share = min(1.0, 2 * (1 - budget.share_used(self.step)))  # level, then down to zero
                losses.append(self.model.update(crops, styles, self.step, rate_share, self.rng))
                self.step += 1
                finished = budget.interrupted or budget.share_used(self.step) >= 1
                if finished or budget.seconds - saved_at > _SECONDS_BETWEEN_SAVES:
                    self._save(self._report(losses))
                    losses, saved_at = [], budget.seconds
                elif self.step == first_step:
                    self._report(losses)
        if budget.interrupted:
            self.log("Stopped. Add --resume to continue.")
        return replace(self.result, findings=[finding for source in self.sources for finding in source.findings])

    def _report(self, losses: list[torch.Tensor]) -> dict[str, float]:
        means = dict(zip(_LOSS_NAMES, torch.stack(losses).mean(0).tolist()))
        if not np.isfinite(list(means.values())).all():
            raise ThangkaError(f"the loss is no longer finite at step {self.step}; start again with another --seed")
        line = f"step {self.step}: " + ", ".join(f"{name} {value:.3f}" for name, value in means.items())
        if len(losses) > 1:  # the first step is no measure of the rest
            line += f"; {format_duration(self.budget.seconds * (1 / self.budget.share_used(self.step) - 1))} left"
        self.log(line)
        return means

    def _save(self, losses: dict[str, float]) -> None:
        from gan.ageing import age  # numba is slow to import

        history, generator = self.result.history, self.model.averaged
        history.append({"step": self.step, **losses})
        progress = {"step": self.step, "seconds": self.budget.seconds, "settings": asdict(self.settings)}
        state = progress | {"history": history, "parts": self.model.state()}
        save_state(self.folder / _STATE_NAME, _KIND, _VERSION, state)
        record = progress | {"held_out": sorted(path.name for path in self.held_out)}
        save_generator(self.result.generator, generator, self.settings.preset, record)
        aged = [age(generator, sample, seed, None) for seed, sample in enumerate(self.samples)]
        save_picture(self.result.samples, contact_sheet(self.samples + aged, len(aged)))
        save_curves(self.folder / "losses.png", history, "step")
        if trouble := health_warning(self.samples, aged):
            self.log(f"warning: {trouble}")


def _hold_out(paths: list[Path], settings: GanSettings) -> tuple[list[Path], set[Path]]:
    count = min(round(settings.holdout * len(paths)), len(paths) - 1)
    held_out = {paths[index] for index in np.random.default_rng(settings.seed).permutation(len(paths))[:count]}
    return [path for path in paths if path not in held_out], held_out
