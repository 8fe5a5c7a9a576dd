"""Which files under the sources hold labels."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thangka_data.errors import Finding, ThangkaError, warning
from thangka_data.formats.dataset_layout import MANIFEST, SETTINGS, SPLITS, coco_file
from thangka_data.imaging.images import is_image_name
from thangka_data.utils.files import walk


@dataclass
class SourceFiles:
    """All paths are absolute."""

    label_files: dict[str, str] = field(default_factory=dict)  # to the path as the user would write it
    images: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)


def discover(sources: Sequence[Path], out: Path | None = None, owned: Collection[str] = ()) -> SourceFiles:
    """`owned` are the files that we wrote into `out`: where it lies among the sources, they are no input."""
    found = SourceFiles()
    real_out = os.path.realpath(out) if out else None
    for source in sources:
        if source.is_file():
            found.label_files[os.path.join(os.path.realpath(source.parent), source.name)] = str(source)
            continue
        datasets: tuple[str, ...] = ()
        for folder, names in walk(source):
            real = os.path.realpath(folder)
            if os.path.join(folder, "").startswith(datasets):
                continue
            if real != real_out and (own_files := _dataset_files(Path(folder), names)):
                if Path(folder) == source:
                    found.label_files |= {os.path.join(real, name): str(source / name) for name in own_files}
                else:
                    message = "is a dataset made by convert, and is passed over; name it as a source to read it"
                    found.findings.append(warning("passed-over", message).about(folder))
                datasets += tuple(os.path.join(folder, part, "") for part in ("images", "labels", "annotations"))
                names = [name for name in names if name not in (SETTINGS, MANIFEST)]
            for name in names:
                path = os.path.join(real, name)
                if path in owned or name == MANIFEST:
                    continue
                if name.lower().endswith(".json") or name == SETTINGS:
                    found.label_files.setdefault(path, os.path.join(folder, name))
                elif is_image_name(name):
                    found.images.add(path)
    if not found.label_files:
        raise ThangkaError(f"{', '.join(map(str, sources))}: no annotation files here; name a folder of Labelme files")
    return found


def _dataset_files(folder: Path, names: list[str]) -> list[str]:
    """A dataset of ours holds its labels twice. The COCO files say more."""
    if SETTINGS not in names and MANIFEST not in names:
        return []
    return [os.path.normpath(coco_file(split)) for split in SPLITS if (folder / coco_file(split)).is_file()]
