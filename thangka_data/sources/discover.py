"""Which files under the sources hold labels."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from thangka_data.errors import Finding, ThangkaError, warning
from thangka_data.formats.dataset_layout import MANIFEST, MASKED, SETTINGS, SPLITS, coco_file
from thangka_data.formats.prediction_layout import is_by_product
from thangka_data.imaging.images import is_image_name
from thangka_data.sources.stated_splits import split_of_folders, split_of_source
from thangka_data.utils.files import located, walk


class Origin(NamedTuple):
    source: int  # its position among the sources
    folder: str  # from the source's own name down, with forward slashes
    split: str | None  # that the folders are named for


@dataclass
class SourceFiles:
    """All paths are absolute."""

    label_files: dict[str, str] = field(default_factory=dict)  # to the path as the user would write it
    origins: dict[str, Origin] = field(default_factory=dict)  # of the label files
    images: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)

    def add(self, path: str, shown: str, origin: Origin) -> None:
        self.label_files.setdefault(path, shown)
        self.origins.setdefault(path, origin)


def discover(sources: Sequence[Path], out: Path | None = None, owned: Collection[str] = ()) -> SourceFiles:
    """`owned` are the files that we wrote into `out`: where it lies among the sources, they are no input."""
    found = SourceFiles()
    for position, source in enumerate(sources):
        if source.is_file():
            found.add(str(located(source)), str(source), Origin(position, "", split_of_source(located(source))))
        else:
            _search(found, source, position, os.path.realpath(out) if out else None, owned)
    if not found.label_files:
        raise no_annotation_files(sources)
    return found


def no_annotation_files(sources: Sequence[Path]) -> ThangkaError:
    return ThangkaError(f"{', '.join(map(str, sources))}: no annotation files here; name a folder of Labelme files")


def _search(found: SourceFiles, source: Path, position: int, real_out: str | None, owned: Collection[str]) -> None:
    source_name, source_split = located(source).name, split_of_source(located(source))
    in_datasets: tuple[str, ...] = ()
    for folder, names in walk(source):
        if os.path.join(folder, "").startswith(in_datasets):
            continue
        real, below = os.path.realpath(folder), Path(folder).relative_to(source).parts
        origin = Origin(position, "/".join([source_name, *below, ""]), split_of_folders(below) or source_split)
        if real != real_out and (own_files := _dataset_files(Path(folder), names)):
            if below:
                message = "is a dataset made by convert, and is passed over; name it as a source to read it"
                found.findings.append(warning("passed-over", message).about(folder))
            else:
                for name in own_files:
                    found.add(os.path.join(real, name), str(source / name), origin)
            in_datasets += tuple(os.path.join(folder, part, "") for part in ("images", "labels", "annotations", MASKED))
            names = [name for name in names if name != SETTINGS]
        for name in names:
            path = os.path.join(real, name)
            if path in owned or name == MANIFEST or is_by_product(name):
                continue
            if name.lower().endswith(".json") or name == SETTINGS:
                found.add(path, os.path.join(folder, name), origin)
            elif is_image_name(name):
                found.images.add(path)


def _dataset_files(folder: Path, names: list[str]) -> list[str]:
    """A dataset of ours holds its labels twice. The COCO files say more."""
    if SETTINGS not in names and MANIFEST not in names:
        return []
    return [os.path.normpath(coco_file(split)) for split in SPLITS if (folder / coco_file(split)).is_file()]
