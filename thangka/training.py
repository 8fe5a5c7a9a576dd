"""`train`."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta

from mythpose.training.choices import choose_training
from mythpose.training.result import TrainResult
from mythpose.training.settings import TrainSettings
from mythpose.training.train import train as run_training
from thangka.arguments import Count, ImageSize, Log, Minutes, Seed, Share, command, optional_path
from thangka.effects import ROBE_R, Strength, make_recipe
from thangka_data.augment.recipe import Recipe
from thangka_data.utils.files import StrPath
from thangka_torch.devices import choose_device

Switch = Literal["classic", "assb", "fusion", "kal", "msfa", "attention", "scales", "distance", "angle"]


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
    chosen = choose_device(device)
    settings, recipe, start = prepare_training(chosen.type, options)
    return run_training(
        optional_path(dataset), optional_path(out), settings, recipe, chosen, start, resume, include_seen, log
    )


# Those that say how to train, and that `study` takes too.
OPTIONS = {
    name: parameter
    for name, parameter in inspect.signature(train).parameters.items()
    if name not in ("dataset", "out", "include_seen", "resume", "device", "log")
}


def prepare_training(device_type: str, options: dict[str, Any]) -> tuple[TrainSettings, Recipe, Path | None]:
    """The settings, effects and first weights, from a value for each of `OPTIONS`."""
    effects = inspect.signature(make_recipe).parameters
    painted = {name: value for name, value in options.items() if name in effects}
    recipe = make_recipe(**painted, varied_robes=options["preset"] != "paper")
    choices = {name: value for name, value in options.items() if name not in effects}
    choices |= {"without": tuple(options["without"]), "init": str(options["init"]) if options["init"] else None}
    settings, start = choose_training(device_type, **choices)
    return settings, recipe, start
