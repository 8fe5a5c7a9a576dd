"""What a run began from, so that it is resumed with nothing else."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mythpose.weights.choice import BUNDLED
from thangka_data.dataset.folder import Sample
from thangka_data.utils.files import short_hash


@dataclass(frozen=True)
class Origin:
    """Paths start at the run's folder, so a project can move, and a shared checkpoint names few folders."""

    dataset: str
    splits: str  # a hash of which image is where
    init: str  # a checkpoint, "starter", "refiner", "none" or "unknown"
    transforms: str  # a hash of the albumentations pipeline
    seen_in_val: Sequence[str] = ()  # images that are left out of validation
    dataset_hash: str = "unknown"  # of its contents; several, joined by +, if they changed before the run was resumed

    def dataset_of(self, run: Path) -> Path:
        return Path(path_from(Path(), run.resolve() / self.dataset))

    def began_from(self, run: Path, weights: Path) -> bool:
        return self.init == name_of_init(run, weights)


def path_from(folder: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:  # another drive
        return path.resolve().as_posix()


def name_of_init(run: Path, init: Path | None) -> str:
    if init is None:
        return "none"
    return next((name for name, path in BUNDLED.items() if path == init), path_from(run, init))


def hash_splits(splits: Mapping[str, Sequence[Sample]]) -> str:
    names = (f"{split}/{sample.path.name}" for split, samples in splits.items() for sample in samples)
    return short_hash("\n".join(sorted(names)))
