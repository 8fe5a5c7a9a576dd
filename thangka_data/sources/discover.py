"""Which files under the sources hold labels."""

import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from thangka_data.errors import Finding, ThangkaError, warning
from thangka_data.formats import yolo
from thangka_data.formats.dataset_layout import MANIFEST, MASKED, SETTINGS, SPLITS, coco_file
from thangka_data.formats.prediction_layout import is_by_product
from thangka_data.imaging.images import is_image_name
from thangka_data.sources.documents import UNREADABLE, YAML_SUFFIXES, load_document
from thangka_data.sources.stated_splits import split_of_folders, split_of_source
from thangka_data.sources.yolo_folders import LABELS, label_names
from thangka_data.utils.files import located, walk

_LABEL_STUDIO_SETTINGS = "notes.json"
_OTHER_COCO_TASK = re.compile("(instances|captions|labels|image_info|panoptic|stuff)_")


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
        if reasons := [f"{finding.file}: {finding.message}" for finding in found.findings]:
            raise ThangkaError(reasons[0])
        raise no_annotation_files(sources)
    return found


def no_annotation_files(sources: Sequence[Path]) -> ThangkaError:
    return ThangkaError(f"{', '.join(map(str, sources))}: no annotation files here; name a folder of Labelme files")


def _search(found: SourceFiles, source: Path, position: int, real_out: str | None, owned: Collection[str]) -> None:
    source_name, source_split = located(source).name, split_of_source(located(source))
    in_datasets: tuple[str, ...] = ()
    described: tuple[str, ...] = ()  # the folders that have the settings of a YOLO dataset
    other_settings, files_before = [], len(found.label_files)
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
        settings = [] if SETTINGS in names else [name for name in names if _is_yolo_settings(folder, name)]
        other_settings += [(os.path.join(real, name), os.path.join(folder, name), origin) for name in settings]
        if settings or SETTINGS in names or _LABEL_STUDIO_SETTINGS in names:
            described += (os.path.join(folder, ""),)
        if LABELS in below and not folder.startswith(described) and label_names(names):
            message = f"holds YOLO labels, and is passed over; add a {SETTINGS} with train, names and kpt_shape"
            found.findings.append(warning("passed-over", message).about(folder))
        for name in names:
            path = os.path.join(real, name)
            if path in owned or name == MANIFEST or is_by_product(name):
                continue
            if (task := _OTHER_COCO_TASK.match(name)) and f"person_keypoints_{name[task.end() :]}" in names:
                message = "is passed over for the person_keypoints file beside it"
                found.findings.append(warning("passed-over", message).about(os.path.join(folder, name)))
            elif name.lower().endswith(".json") or name == SETTINGS:
                found.add(path, os.path.join(folder, name), origin)
            elif is_image_name(name):
                found.images.add(path)
    # Beside other labels, such a dataset has most often been made from them.
    if len(other_settings) == 1 and len(found.label_files) == files_before:
        found.add(*other_settings.pop())
    message = "describes a YOLO dataset, and is passed over; name it as a source to read it"
    found.findings += [warning("passed-over", message).about(shown) for _, shown, _ in other_settings]


def _is_yolo_settings(folder: str, name: str) -> bool:
    if name.endswith(YAML_SUFFIXES):
        with suppress(*UNREADABLE):
            return yolo.is_yolo(load_document(os.path.join(folder, name), "utf-8"))
    return False


def _dataset_files(folder: Path, names: list[str]) -> list[str]:
    """A dataset of ours holds its labels twice. The COCO files say more."""
    if SETTINGS not in names and MANIFEST not in names:
        return []
    return [os.path.normpath(coco_file(split)) for split in SPLITS if (folder / coco_file(split)).is_file()]
