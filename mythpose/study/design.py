"""The file that describes a study. docs/studies.md explains every key."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import msgspec

from mythpose.evaluation.tables import HEADLINE
from thangka_data.core.schema import read_yaml
from thangka_data.errors import ThangkaError, UsageError
from thangka_data.utils.files import StrPath

BUILT_IN = {name: Path(__file__).with_name(f"{name}.yaml") for name in ("modules", "augmentation")}
MOST_FOLDS = MOST_SEEDS = 100
_VERSION = 1


class Paintings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    tags: tuple[str, ...] = ()
    images: tuple[str, ...] = ()  # names in the dataset, with or without their suffix


class StudyDesign(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    arms: Annotated[list[dict[str, Any]], msgspec.Meta(min_length=1)]  # a `name`, and options of `train`
    options: dict[str, Any] = {}  # for every arm
    folds: Annotated[int, msgspec.Meta(ge=1, le=MOST_FOLDS)] = 5
    seeds: Annotated[int, msgspec.Meta(ge=1, le=MOST_SEEDS)] = 1
    never_train: Paintings = Paintings()
    never_score: Paintings = Paintings()
    scores: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)] = HEADLINE  # the columns of the tables
    version: int = _VERSION

    def options_by_arm(self) -> dict[str, dict[str, Any]]:
        return {arm["name"]: {key: value for key, value in arm.items() if key != "name"} for arm in self.arms}


def design_file(name: StrPath) -> Path:
    path = BUILT_IN.get(name, Path(name)) if isinstance(name, str) else Path(name)
    if not path.is_file():
        raise UsageError(f"{name} is no file; name {', '.join(BUILT_IN)} or a study file")
    return path


def read_design(path: Path) -> StudyDesign:
    try:
        document = read_yaml(path)
        if isinstance(document, dict) and document.get("version", _VERSION) != _VERSION:
            raise ThangkaError(f"has version {document['version']!r}, not {_VERSION}; correct it, or upgrade thangka")
        design = msgspec.convert(document, StudyDesign)
        _check_names([arm.get("name") for arm in design.arms])
    except msgspec.ValidationError as cause:
        raise ThangkaError(f"{path}: is no study file ({cause}); see docs/studies.md") from None
    except ThangkaError as cause:
        raise ThangkaError(f"{path}: {cause}") from None
    return design


def _check_names(names: list[Any]) -> None:
    for number, name in enumerate(names, 1):
        if not isinstance(name, str) or not name.strip():
            raise ThangkaError(f"arm {number} needs a `name`; put one such as no or 0.5 in quotes")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ThangkaError(f"two arms are named {repeated[0]!r}; rename one")
