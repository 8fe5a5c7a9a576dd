"""Finding the image that a label file means."""

import filecmp
import os
from pathlib import Path

from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import IMAGE_SUFFIXES, probe

_SUFFIXES = (*IMAGE_SUFFIXES, *(suffix.upper() for suffix in IMAGE_SUFFIXES))


def stem_of(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _namesakes(label_file: str) -> list[str]:
    """Images beside the file with its stem. Where case does not matter, `a.jpg` and `a.JPG` count once."""
    base, images = os.path.splitext(label_file)[0], list[str]()
    for suffix in _SUFFIXES:
        if os.path.isfile(base + suffix) and not any(os.path.samefile(base + suffix, other) for other in images):
            images.append(base + suffix)
    return images


def labelme_image(label_file: str, stated: str, declared_wh: tuple[int, int] | None) -> tuple[str, bool]:
    """The image's path, and whether it is plainly the one stated. `imagePath` goes stale on a rename or a move."""
    folder = os.path.dirname(label_file)
    paths = [os.path.normpath(os.path.join(folder, stated)), os.path.join(folder, os.path.basename(stated))]
    named = [path for path in paths if os.path.isfile(path)][:1]
    if named and stem_of(named[0]) == stem_of(label_file):
        return named[0], named[0] == paths[0]
    namesakes = _namesakes(label_file)
    same_type = [path for path in namesakes if os.path.splitext(path)[1].lower() == os.path.splitext(stated)[1].lower()]
    candidates = named + (same_type or namesakes)
    if not candidates:
        raise ThangkaError(f"its image {stated[:200]!r} is missing; put it beside the file", "missing-image")
    if not all(filecmp.cmp(candidates[0], other, shallow=False) for other in candidates[1:]):
        fitting = [path for path in candidates if probe(path).size_wh == declared_wh]
        if len(fitting) != 1:
            names = " or ".join(map(os.path.basename, candidates))
            raise ThangkaError(f"its image could be {names}; give the file that image's name", "ambiguous-image")
        candidates = fitting
    return candidates[-1], False


def listed_image(label_file: str, stated: str) -> str:
    """COCO does not say what `file_name` is relative to. Try the usual layouts, then without its first folders."""
    file = Path(label_file)
    subset, here = file.stem.rpartition("_")[2], file.parent
    folders = [base / below for below in (f"images/{subset}", subset) for base in (here.parent, here)]
    folders += [here, here / "images", here.parent / "images", here.parent]
    parts = Path(stated).parts
    for start in range(len(parts)):
        for folder in folders:
            if os.path.isfile(path := os.path.join(folder, *parts[start:])):
                return os.path.normpath(path)
    raise ThangkaError("the image is missing; put it in a folder named images beside the file", "missing-image")
