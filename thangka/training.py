"""`train`."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta

from mythpose.training.choices import choose_training
from mythpose.training.result import TrainResult
from mythpose.training.train import train as run_training
from thangka.arguments import Count, ImageSize, Log, Minutes, Seed, Share, command, optional_path
from thangka.effects import ROBE_R, make_recipe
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
    recipe = make_recipe(
        robe=robe,
        robe_share=robe_share,
        robe_r=robe_r,
        textures=textures,
        cyclegan=cyclegan,
        generator=generator,
        wear=wear,
        transforms=transforms,
    )
    chosen = choose_device(device)
    settings, start = choose_training(
        chosen.type,
        model,
        tuple(without),
        structural,
        width,
        backbone,
        str(init) if init else None,
        closeups=closeups,
        preset=preset,
        optimiser=optimiser,
        imgsz=imgsz,
        batch=batch,
        epochs=epochs,
        minutes=minutes,
        patience=patience,
        lr=lr,
        seed=seed,
    )
    return run_training(
        optional_path(dataset), optional_path(out), settings, recipe, chosen, start, resume, include_seen, log
    )
