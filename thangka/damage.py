"""`gan train` and `gan apply`."""

from pathlib import Path
from typing import Literal

from gan import train as training
from gan.apply import Damage, age_folder
from gan.presets import BUNDLED
from mythpose.models.devices import choose_device, has_fast_bfloat16
from thangka.arguments import Count, Log, Minutes, Seed, Share, command, existing, optional_path
from thangka_data.utils.files import StrPath
from thangka_data.utils.report import Report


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
) -> Report:
    """Learn what age does, from a folder of clean paintings and an unrelated one of damaged paintings."""
    settings, chosen = training.GanSettings(preset, steps, minutes, holdout, seed), choose_device(device)
    return Report(
        training.train_gan(
            existing(clean),
            existing(damaged),
            optional_path(out),
            settings,
            chosen,
            has_fast_bfloat16(chosen),
            resume,
            log,
        )
    )


@command
def apply_gan(
    images: StrPath,
    *,
    out: StrPath,
    generator: StrPath | None = None,
    overwrite: bool = False,
    seed: Seed = 0,
    device: str | None = None,
) -> Report:
    """Age an image, or every image in a folder."""
    damage = Damage(optional_path(generator) or BUNDLED, str(choose_device(device)))
    written, findings = age_folder(existing(images), Path(out), damage, seed, overwrite)
    return Report(findings, [f"Wrote {written} aged images to {out}."])
