"""`train`."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from mythpose.training.choices import choose_training
from mythpose.training.paper import as_published
from mythpose.training.result import TrainResult
from mythpose.training.resuming import run_to_resume
from mythpose.training.settings import TrainSettings
from mythpose.training.train import train as run_training
from thangka.arguments import Count, ImageSize, Log, Minutes, Seed, Share, Strength, command, optional_path
from thangka.effects import ROBE_R, make_recipe
from thangka_data.augment.recipe import Recipe
from thangka_data.utils.files import StrPath
from thangka_torch.devices import choose_device

EFFECTS = ("robe", "cyclegan", "wear")
Switch = Literal[
    "classic", "robe", "cyclegan", "wear", "assb", "fusion", "kal", "msfa", "attention", "scales", "distance", "angle"
]


@command
def train(
    dataset: StrPath | None = None,
    *,
    out: StrPath | None = None,
    model: Literal["mythpose", "yolo11", "hrnet-msfa"] = "mythpose",
    without: Sequence[Switch] = (),
    structural: bool = False,
    width: Literal[16, 18, 32, 48] | None = None,
    optimiser: Literal["muon", "adam"] | None = None,
    backbone: str | None = None,
    closeups: bool | None = None,
    init: StrPath | None = None,
    preset: Literal["default", "paper"] = "default",
    imgsz: ImageSize | None = None,
    batch: Annotated[int, Meta(ge=2)] | None = None,
    epochs: Count | None = None,
    minutes: Minutes | None = None,
    patience: Count | None = None,
    lr: Annotated[float, Meta(gt=0, le=1)] | None = None,
    robe: bool = False,
    robe_share: Share = 1.0,
    robe_r: tuple[Share, Share] = ROBE_R,
    textures: StrPath | None = None,
    cyclegan: bool = False,
    generator: StrPath | None = None,
    wear: bool = False,
    strength: Strength = 1.0,
    transforms: StrPath | None = None,
    include_seen: bool = False,
    resume: bool = False,
    seed: Seed = 0,
    device: str | None = None,
    log: Log = print,
) -> TrainResult:
    """Train a model. Size, batch and length suit the device unless you give them.

    `dataset` is by default `dataset`, or that of the run to `resume`.
    """
    options = {name: value for name, value in locals().items() if name in OPTIONS}
    chosen, folder = choose_device(device), optional_path(out)
    settings, start = choose_settings(chosen.type, options)
    folder, in_force = run_to_resume(folder, settings) if resume else (folder, settings)
    recipe = choose_recipe(in_force, options)
    return run_training(optional_path(dataset), folder, settings, recipe, chosen, start, resume, include_seen, log)


# Those that say how to train, and that `study` takes too.
OPTIONS = {
    name: parameter
    for name, parameter in inspect.signature(train).parameters.items()
    if name not in ("dataset", "out", "include_seen", "resume", "device", "log")
}
_EFFECT_OPTIONS = OPTIONS.keys() & inspect.signature(make_recipe).parameters.keys()


def choose_settings(device_type: str, options: dict[str, Any]) -> tuple[TrainSettings, Path | None]:
    """With the first weights. `options` has a value for each of `OPTIONS`."""
    choices = {name: value for name, value in options.items() if name not in _EFFECT_OPTIONS}
    choices["without"] = tuple(name for name in options["without"] if name not in EFFECTS)
    choices["init"] = str(options["init"]) if options["init"] else None
    settings, start = choose_training(device_type, **choices)
    if settings.preset == "paper":
        settings = as_published(settings, pretrained=not options["init"])
    elif not (settings.on_crops or options["robe"] or options["textures"]):
        settings = replace(settings, effects=("robe",))  # the one painted effect with a measured gain
    return replace(settings, effects=tuple(name for name in settings.effects if name not in options["without"])), start


def choose_recipe(settings: TrainSettings, options: dict[str, Any]) -> Recipe:
    asked = {name: options[name] for name in _EFFECT_OPTIONS}
    for name in EFFECTS:
        asked[name] = (asked[name] or name in settings.effects) and name not in options["without"]
    return make_recipe(**asked, varied_robes=not settings.literal)
