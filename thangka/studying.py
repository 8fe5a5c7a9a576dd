"""`study`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta

from mythpose.study.design import MOST_FOLDS, MOST_SEEDS, design_file, read_design
from mythpose.study.results import Study
from mythpose.study.runs import Arm
from mythpose.study.study import run_study
from mythpose.weights.choice import BUNDLED
from thangka.arguments import Count, Log, command
from thangka.training import EFFECTS, OPTIONS, choose_recipe, choose_settings
from thangka_data.errors import Finding, ThangkaError, UsageError
from thangka_data.utils.files import StrPath
from thangka_torch.devices import choose_device

_SHARED = ("init", "preset", "imgsz", "batch", "epochs", "seed")  # arms are equal in these
_UNEQUAL_LENGTH = ("minutes", "patience")
_FILES = {name for name, option in OPTIONS.items() if os.PathLike[str] in get_args(option.annotation)}


@command
def study(
    design: StrPath,
    dataset: StrPath = "dataset",
    *,
    out: StrPath,
    folds: Annotated[int, Meta(ge=1, le=MOST_FOLDS)] | None = None,
    seeds: Annotated[int, Meta(ge=1, le=MOST_SEEDS)] | None = None,
    at_once: Count | None = None,
    device: str | None = None,
    log: Log = print,
    **options: Any,
) -> Study:
    """Compare ways to train, on folds of a dataset. `design` is "modules", "augmentation" or a study file.

    `options` are those of `train`, for every arm. Call it again with the same `out` to go on after a stop.
    """
    path = design_file(design)
    plan = read_design(path)
    plan = msgspec.structs.replace(plan, folds=folds or plan.folds, seeds=seeds or plan.seeds)
    given = _not_defaults(_checked(options, Path()))
    chosen = choose_device(device)
    try:
        shared = _merged(_checked(plan.options, path.parent), given)
        by_arm = {name: _arm_options(name, own, path.parent) for name, own in plan.options_by_arm().items()}
    except UsageError as cause:
        raise ThangkaError(f"{path}: {cause}") from None
    made = [_make_arm(name, _merged(shared, own), chosen.type) for name, own in by_arm.items()]
    arms = [arm for arm, _ in made]
    _note_alike(arms, log)
    result = run_study(plan, arms, Path(dataset), Path(out), chosen, at_once, log)
    return replace(result, findings=list(dict.fromkeys(finding for _, findings in made for finding in findings)))


def _checked(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """As keywords of `train`. Files are named from `folder`."""
    checked = {}
    for key, value in options.items():
        name = key.replace("-", "_")
        if name not in OPTIONS:
            raise UsageError(f"a study has no option {key!r}; choose among {', '.join(OPTIONS)}")
        if name in _UNEQUAL_LENGTH and value is not None:
            raise UsageError(f"{key} would give the arms different numbers of steps; give epochs")
        is_path = name in _FILES and isinstance(value, os.PathLike)
        try:
            checked[name] = value if is_path else _converted(name, value, folder)
        except msgspec.ValidationError as cause:
            raise UsageError(f"{key} cannot be {value!r}: {cause}") from None
    return checked


def _converted(name: str, value: Any, folder: Path) -> Any:
    if name not in _FILES:
        return msgspec.convert(value, OPTIONS[name].annotation)
    file = msgspec.convert(value, str | None)
    is_keyword = name == "init" and file in (*BUNDLED, "none")
    return file if file is None or is_keyword else folder / file


def _not_defaults(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (OPTIONS[name].default, [])}


def _merged(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """The second wins, but what either leaves out is left out."""
    return first | second | {"without": sorted({*first.get("without", ()), *second.get("without", ())})}


def _arm_options(name: str, options: dict[str, Any], folder: Path) -> dict[str, Any]:
    checked = _checked(options, folder)
    if shared := [option for option in checked if option in _SHARED]:
        raise UsageError(f"arm {name!r} sets {shared[0]}, which all arms must share; move it to `options`")
    return checked


def _make_arm(name: str, options: dict[str, Any], device_type: str) -> tuple[Arm, list[Finding]]:
    every = {option: parameter.default for option, parameter in OPTIONS.items()} | options
    off = [effect for effect in EFFECTS if options.get(effect) is False]  # also where a preset turns it on
    every["without"] = [*every["without"], *off]
    try:
        settings, init = choose_settings(device_type, every)
        recipe, findings = choose_recipe(settings, every).prepared()
    except UsageError as cause:
        raise UsageError(f"arm {name!r}: {cause}") from None
    plain = {option: value for option, value in _not_defaults(options).items() if option not in (*_FILES, *_SHARED)}
    return Arm(name, settings, recipe, init, plain | {"preset": settings.preset}), findings


def _note_alike(arms: list[Arm], log: Log) -> None:
    """An option for every arm can make two of them one, and their tie would pass for a finding."""
    for first, second in combinations(arms, 2):
        if (first.settings, repr(first.recipe)) == (second.settings, repr(second.recipe)):
            log(f"Arms {first.name!r} and {second.name!r} train alike.")
