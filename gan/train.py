"""The training run: budget, checkpoints, sample sheets and health warnings."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gan.apply import age, to_tensor
from gan.cyclegan import CycleGan
from gan.data import CropSource
from gan.presets import PRESETS, save_generator
from thangka_data.errors import Finding, ThangkaError
from thangka_data.imaging.drawing import contact_sheet, save_curves, save_picture
from thangka_data.imaging.images import find_images, fitted_size, resize, size_of
from thangka_data.utils.runs import run_folder
from thangka_data.utils.state_files import load_state, save_state
from thangka_data.utils.stopping import Budget, format_duration

_STATE_NAME, _KIND, _VERSION = "state.safetensors", "CycleGAN training state", 1
_LOSS_NAMES = ("adversarial", "cycle", "identity", "discriminator")
_SECONDS_BETWEEN_SAVES = 60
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


def train_gan(
    clean: Path,
    damaged: Path,
    out: Path | None,
    settings: GanSettings,
    device: torch.device,
    mixed: bool,
    resume: bool = False,
    say: Callable[[str], None] = print,
) -> list[Finding]:
    """Train into a run folder. Returns the images that could not be read."""
    with run_folder(out, Path("runs/gan"), _STATE_NAME, resume) as folder:
        return _train_in(folder, clean, damaged, settings, device, mixed, resume, say)


def _train_in(
    folder: Path,
    clean: Path,
    damaged: Path,
    settings: GanSettings,
    device: torch.device,
    mixed: bool,
    resume: bool,
    say: Callable[[str], None],
) -> list[Finding]:
    state: dict[str, Any] = {"step": 0, "seconds": 0.0, "history": []}
    if resume:
        state = load_state(folder / _STATE_NAME, _KIND, _VERSION)
        limits = {"steps": settings.steps, "minutes": settings.minutes} if settings.steps or settings.minutes else {}
        settings = GanSettings(**state["settings"] | limits)
    preset = PRESETS[settings.preset]
    torch.manual_seed(settings.seed)
    rng = np.random.default_rng([settings.seed, state["step"]])
    aged_paths = find_images(damaged, excluding=folder)
    held_count = min(round(settings.holdout * len(aged_paths)), len(aged_paths) - 1)
    held = {aged_paths[i] for i in np.random.default_rng(settings.seed).permutation(len(aged_paths))[:held_count]}
    lists = find_images(clean, excluding=folder), [path for path in aged_paths if path not in held]
    sources = [CropSource(paths, preset.crop, rng) for paths in lists]
    samples = [resize(pixels, fitted_size(size_of(pixels), 480)) for _, pixels in sources[0].shelf[:5]]
    model = CycleGan(preset, device, mixed)
    for part, stored in zip(model.stateful(), state.get("parts", ())):
        part.load_state_dict(stored)
    steps = settings.steps or (None if settings.minutes else preset.steps)
    say(f"Training the {settings.preset} CycleGAN on {device}: {len(lists[0])} clean, {len(lists[1])} damaged images.")

    def save(losses: list[torch.Tensor]) -> str | None:
        means = dict(zip(_LOSS_NAMES, torch.stack(losses).mean(0).tolist()))
        if not np.isfinite(list(means.values())).all():
            raise ThangkaError(f"the loss is no longer finite at step {step}; start again with another --seed")
        state["history"].append({"step": step, **means})
        progress = {"step": step, "seconds": budget.seconds, "settings": asdict(settings)}
        parts = [part.state_dict() for part in model.stateful()]
        save_state(folder / _STATE_NAME, _KIND, _VERSION, state | progress | {"parts": parts})
        record = progress | {"held_out": sorted(path.name for path in held)}
        save_generator(folder / "generator.safetensors", model.averaged, settings.preset, record)
        aged = [age(model.averaged, sample, None) for sample in samples]
        save_picture(folder / "samples.jpg", contact_sheet(samples + aged, len(samples)))
        save_curves(folder / "losses.png", state["history"], "step")
        left = format_duration(budget.seconds * (1 / budget.share_used(step) - 1))
        say(f"step {step}: " + ", ".join(f"{name} {value:.3f}" for name, value in means.items()) + f"; {left} left")
        return health_warning(samples, aged)

    step, losses, trouble = state["step"], [], None
    with Budget(steps, settings.minutes, state["seconds"]) as budget:
        saved_at, finished = budget.seconds, budget.share_used(step) >= 1
        while not finished:
            batches = [to_tensor(source.batch(preset.batch, rng), device) for source in sources]
            rate_share = min(1.0, 2 * (1 - budget.share_used(step)))  # level, then down to zero in the second half
            losses.append(model.update(batches[0], batches[1], step, rate_share, rng))
            step += 1
            finished = budget.interrupted or budget.share_used(step) >= 1
            if finished or budget.seconds - saved_at > _SECONDS_BETWEEN_SAVES:
                trouble, losses, saved_at = save(losses), [], budget.seconds
                if trouble:
                    say(f"warning: {trouble}")
    if budget.interrupted:
        say("Stopped. Add --resume to continue.")
    say(f"Wrote {folder / 'generator.safetensors'}. Look at {folder / 'samples.jpg'}, then pass it as --generator.")
    return [finding for source in sources for finding in source.findings]
