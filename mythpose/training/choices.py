"""From what `train` is asked for to a network, its settings and its first weights."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from mythpose.losses.structure import TERMS
from mythpose.models.families import Design
from mythpose.models.hrnet import HrnetArchitecture
from mythpose.models.model import Architecture
from mythpose.models.outputs import HRNET
from mythpose.models.vit import is_vit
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
    closeups: bool | None,
    **options: Any,
) -> tuple[TrainSettings, Path | None]:
    on_crops = model == HRNET
    modules = ("msfa", "attention", "scales") if on_crops else ("assb", "fusion", "kal")
    terms = TERMS if structural or on_crops else ()
    if foreign := set(without).difference(modules, terms, ["classic"]):
        raise UsageError(f"{model} has no {min(foreign)} to leave out")
    if width and (backbone or not on_crops):
        raise UsageError("--width is for hrnet-msfa without a --backbone")
    if closeups and on_crops:
        raise UsageError("--closeups is for whole figures; hrnet-msfa sees one limb at a time")
    changes: dict[str, Any] = {name: False for name in modules if model == "yolo11" or name in without}
    if model == "yolo11":
        changes["heatmaps"] = changes["hints"] = False
    if closeups is not None and not on_crops:
        changes["closeups"] = closeups
    if backbone and not on_crops and is_vit(backbone):  # it goes beside the convolutional one
        changes["vit"], backbone = backbone, None
    paper = options["preset"] == "paper"
    design: Design = Architecture(backbone=backbone, heatmaps=not paper, hints=not paper)
    if on_crops:
        design = HrnetArchitecture(backbone=backbone, width=width or (16 if device_type == "cpu" else 32))
    if (backbone or width) and init not in (None, "none"):
        raise UsageError("--init brings its own backbone; leave out --width and --backbone, unless that is a ViT")
    if init is None and (backbone or width or paper):
        init = "none"
    elif init is None:
        init = "starter-small" if not on_crops and (device_type == "cpu" or "vit" in changes) else "starter"
    if on_crops and init == "starter":
        init = "refiner"
    start = None if init == "none" else weights_named(init)
    structure = tuple(term for term in terms if term not in without)
    given = {name: value for name, value in options.items() if value is not None}
    settings = TrainSettings(
        replace(design, **changes), classic="classic" not in without, structure=structure, changes=changes, **given
    )
    return settings, start
