"""`gan train` and `gan apply`."""

from pathlib import Path
from typing import Literal

from gan import train as training
from gan.apply import AgedImages, Damage, age_folder
from gan.presets import BUNDLED
from thangka.arguments import Count, Log, Minutes, Seed, Share, Strength, command, existing, optional_path
from thangka_data.utils.files import StrPath
from thangka_torch.devices import choose_device


@command
def train_gan(
    clean: StrPath,
    damaged: StrPath,
    *,
    out: StrPath | None = None,
    preset: Literal["compact", "paper"] = "compact",
    steps: Count | None = None,
    minutes: Minutes | None = None,
    holdout: Share = 0.0,
    resume: bool = False,
    seed: Seed = 0,
    device: str | None = None,
    log: Log = print,
) -> training.GanRun:
    """Learn what age does, from a folder of clean paintings and an unrelated one of damaged paintings."""
    settings = training.GanSettings(preset, steps, minutes, holdout, seed)
    folders = existing(clean), existing(damaged), optional_path(out)
    return training.train_gan(*folders, settings, choose_device(device), resume, log)


@command
def apply_gan(
    images: StrPath,
    *,
    out: StrPath,
    generator: StrPath | None = None,
    strength: Strength = 1.0,
    overwrite: bool = False,
    seed: Seed = 0,
    device: str | None = None,
) -> AgedImages:
    """Age an image, or every image in a folder."""
    source = existing(images)
    with Damage(optional_path(generator) or BUNDLED, strength).on(choose_device(device)) as damage:
        return age_folder(source, Path(out), damage, seed, overwrite)
