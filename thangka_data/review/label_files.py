"""The Labelme files of a folder, and the image that each belongs to."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from thangka_data.errors import Finding, ThangkaError, refusal
from thangka_data.formats import labelme
from thangka_data.formats.prediction_layout import is_by_product
from thangka_data.linking.draft import declared_size
from thangka_data.sources.locate import labelme_image
from thangka_data.utils.files import located, read_json, walk


class LabelFile(NamedTuple):
    path: Path
    image: Path | None  # absolute; None if the file embeds an image that is nowhere else
    finished: bool


def is_finished(document: dict[str, Any]) -> bool:
    """Whether it is ground truth: ticked, or drawn by hand."""
    return labelme.is_ticked(document) or ("prediction" not in document and bool(document["shapes"]))


def read_label_file(path: Path) -> LabelFile | None:
    """None for JSON that is not Labelme's. Its shapes are not checked."""
    if not labelme.is_labelme(document := read_json(path)):
        return None
    stated = str(document.get("imagePath") or "").replace("\\", os.sep)
    size_wh = declared_size(document.get("imageWidth"), document.get("imageHeight"))
    try:
        image = Path(labelme_image(str(located(path)), stated, size_wh)[0])
    except ThangkaError:
        if not document.get("imageData"):
            raise
        image = None
    return LabelFile(path, image, is_finished(document))


def label_files_in(folder: Path) -> tuple[list[LabelFile], list[Finding]]:
    """With an error for each file that cannot be read, or whose image is missing."""
    files, findings = [], []
    for path in (Path(below, name) for below, names in walk(folder) for name in names):
        if path.suffix.lower() == ".json" and not is_by_product(path.name):
            try:
                if file := read_label_file(path):
                    files.append(file)
            except (ThangkaError, OSError) as cause:
                findings.append(refusal(cause, str(path)))
    return files, findings


def may_replace(path: Path) -> bool:
    """Whether nobody's work would be lost."""
    with suppress(ThangkaError, OSError):
        return not os.path.lexists(path) or labelme.is_untouched_prediction(read_json(path))
    return False


def is_below(name: str) -> bool:
    """Whether a stored name stays within its folder, which may have come from someone else."""
    path = Path(name)
    return bool(path.name) and not path.anchor and os.pardir not in path.parts and "\0" not in name


def path_from(folder: Path, image: Path) -> str:
    """As a file in `folder` names the image."""
    try:
        return Path(os.path.relpath(located(image), folder.resolve())).as_posix()
    except ValueError:  # another drive
        return image.resolve().as_posix()
