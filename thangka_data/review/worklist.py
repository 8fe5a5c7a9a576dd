"""Which paintings `annotate` opens, with which file, and in what order."""

import math
from dataclasses import dataclass
from pathlib import Path

from thangka_data.dataset.names import unique_stems
from thangka_data.errors import Finding, ThangkaError, warning
from thangka_data.formats.prediction_layout import QUEUE, is_by_product
from thangka_data.imaging.images import is_image_name, output_stems
from thangka_data.review.label_files import LabelFile, label_files_in
from thangka_data.review.tables import queued_images
from thangka_data.utils.files import walk


@dataclass(frozen=True)
class Worklist:
    files: list[LabelFile]  # that of an image without labels does not exist yet
    findings: list[Finding]
    opens_in_place: bool  # Labelme would show just these, given the folder itself


def make_worklist(folder: Path) -> Worklist:
    """In the order of the queue, with finished paintings last, so that each sitting goes on where the last ended."""
    paths = [Path(below, name) for below, names in walk(folder) for name in names]
    pictures = [path for path in paths if is_image_name(path.name)]
    files, findings = label_files_in(folder)
    files += _new_files(folder, paths, files, findings)
    ranks: dict[Path | None, int] = {}
    for queue in (path for path in paths if path.name == QUEUE):
        try:
            for image in queued_images(queue):
                ranks.setdefault(image, len(ranks))
        except ThangkaError as cause:
            findings.append(warning("queue", f"its order is not followed ({cause})").about(str(queue)))
    files.sort(key=lambda file: (file.finished, ranks.get(file.image and file.image.resolve(), math.inf), file.path))
    # Labelme lists the pictures in a folder by name, and gives each the file of its stem.
    by_stem = {(picture.with_suffix(".json"), picture.resolve()) for picture in pictures}
    wanted = {(file.path, file.image and file.image.resolve()) for file in files}
    return Worklist(files, findings, opens_in_place=not ranks and wanted == by_stem)


def _new_files(folder: Path, paths: list[Path], files: list[LabelFile], errors: list[Finding]) -> list[LabelFile]:
    """For the images that have none. One whose file is damaged waits for its repair."""
    labelled, damaged = {file.image.resolve() for file in files if file.image}, {Path(error.file) for error in errors}
    images = [
        path
        for path in paths
        if is_image_name(path.name)
        and not is_by_product(path.name)
        and path.resolve() not in labelled
        and path.with_suffix(".json") not in damaged
    ]
    in_use = [str(path.relative_to(folder).with_suffix("")) for path in paths if path.suffix.lower() == ".json"]
    stems = unique_stems(output_stems(images, folder), reserved=in_use)
    return [LabelFile(folder / f"{stem}.json", image, False) for image, stem in zip(images, stems)]
