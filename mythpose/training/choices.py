"""From what `train` is asked for to a network, its settings and its first weights."""

from pathlib import Path
from typing import Any

from mythpose.losses.structure import TERMS
from mythpose.models.families import Design
from mythpose.models.hrnet import HrnetArchitecture
from mythpose.models.model import Architecture
from mythpose.models.outputs import HRNET
from mythpose.training.settings import TrainSettings
from mythpose.weights.choice import weights_named
from thangka_data.errors import UsageError


def choose_training(
    device_type: str,
    model: str,
    without: tuple[str, ...],
    structural: bool,
    width: int | None,
    backbone: str | None,
    init: str | None,
    **options: Any,
) -> tuple[TrainSettings, Path | None]:
    on_crops = model == HRNET
    modules = ("msfa", "attention", "scales") if on_crops else ("assb", "fusion", "kal")
    terms = TERMS if structural or on_crops else ()
    if foreign := set(without).difference(modules, terms, ["classic"]):
        raise UsageError(f"{model} has no {min(foreign)} to leave out")
    if width and (backbone or not on_crops):
        raise UsageError("--width is for hrnet-msfa without a --backbone")
    switches: dict[str, Any] = {name: model != "yolo11" and name not in without for name in modules}
    design: Design = (
        Architecture(backbone=backbone, **switches)
        if not on_crops
        else HrnetArchitecture(backbone=backbone, width=width or (16 if device_type == "cpu" else 32), **switches)
    )
    designed = backbone or width or not all(switches.values())
    init = init or ("none" if designed or options["preset"] == "paper" else "starter")
    if designed and init != "none":
        raise UsageError("--init brings its own architecture; leave out --backbone, --width, --without and yolo11")
    if on_crops and init == "starter":
        init = "refiner"
    start = None if init == "none" else weights_named(init)
    structure = tuple(term for term in terms if term not in without)
    given = {name: value for name, value in options.items() if value is not None}
    return TrainSettings(design, classic="classic" not in without, structure=structure, **given), start
