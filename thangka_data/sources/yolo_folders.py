"""Where a YOLO dataset keeps its images and labels, as Ultralytics, Roboflow, CVAT and Label Studio lay them out."""

import os
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from thangka_data.errors import Finding, error, warning
from thangka_data.formats.dataset_layout import MANIFEST, SPLITS
from thangka_data.imaging.images import find_images
from thangka_data.sources.locate import listed_image
from thangka_data.sources.stated_splits import split_of_folders, split_of_word
from thangka_data.utils.files import read_text, walk
from thangka_data.utils.report import counted

IMAGES, LABELS = "images", "labels"


class Listed(NamedTuple):
    name: str
    locate: Callable[[], str]  # gives its path, or refuses this one image
    split: str | None


def label_file_of(image: str) -> str:
    before, _, after = image.rpartition(f"{os.sep}{IMAGES}{os.sep}")
    stem = os.path.splitext(image)[0]
    apart = os.path.join(before, LABELS, os.path.splitext(after)[0]) + ".txt"
    return apart if before and (os.path.isfile(apart) or not os.path.isfile(f"{stem}.txt")) else f"{stem}.txt"


def label_names(names: list[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(".txt") and name != "classes.txt"]


class YoloFolders:
    def __init__(self, settings: dict[str, Any], file: Path, encoding: str) -> None:
        self._settings, self._encoding, self._root = settings, encoding, file.parent
        if settings.get("path") and (self._root / str(settings["path"])).is_dir():
            self._root = Path(os.path.normpath(self._root / str(settings["path"])))
        self.findings: list[Finding] = []  # complete once `images` has ended

    def images(self) -> Iterator[Listed]:
        """Train comes first, and so has the images that are listed twice."""
        seen = set()
        for split, name in self._entries():
            places = (Path(os.path.normpath(self._root / n)) for n in (name.removeprefix("../"), name))
            place = next(filter(Path.exists, places), None)  # Roboflow writes `../` for folders beside the file
            if place is None:
                # Ultralytics needs no test set, and Roboflow names splits that it left empty.
                is_optional = split == "test" or (split == "val" and name == "../valid/images")
                message = f"its {split or 'folder'} entry {name!r} is missing; correct the path"
                self.findings.append((warning if is_optional else error)("missing-split", message))
                continue
            for item, locate in self._images_in(place):
                if item not in seen:
                    seen.add(item)
                    yield Listed(item, locate, split or split_of_folders(Path(item).parts[:-1]))

    def _entries(self) -> list[tuple[str | None, str]]:
        """Each split with one of its folders or lists. CVAT also has lists for subsets of any other name."""
        entries = [
            (split_of_word(str(key)), name.replace("\\", "/"))
            for key, listed in self._settings.items()
            if split_of_word(str(key)) or listed == f"{key}.txt"
            for name in ([listed] if isinstance(listed, str) else listed or [])
            if name
        ]
        return sorted(entries, key=lambda entry: (*SPLITS, None).index(entry[0])) or [(None, IMAGES)]

    def _images_in(self, place: Path) -> list[tuple[str, Callable[[], str]]]:
        if place.is_dir():
            return [(os.path.relpath(image, self._root), image.__str__) for image in find_images(place, required=False)]
        lines = [line.strip().replace("\\", os.sep) for line in read_text(place, self._encoding).splitlines()]
        return [(os.path.normpath(line), partial(listed_image, str(place), line)) for line in lines if line]

    def unread(self, read: Collection[str]) -> Iterator[Finding]:
        """Names the label files that are not among those `read`. A dataset of ours has some twice, by design."""
        if (self._root / MANIFEST).exists():
            return
        for top in filter(Path.is_dir, (self._root / LABELS, *sorted(self._root.glob(f"*/{LABELS}")))):
            for folder, names in walk(top):
                if left := [name for name in label_names(names) if os.path.join(folder, name) not in read]:
                    files, place = counted(len(left), "label file"), Path(folder).relative_to(self._root).as_posix()
                    message = f"no split has an image for {files} in {place}, such as {left[0]}; list or restore those"
                    yield warning("passed-over", message)
