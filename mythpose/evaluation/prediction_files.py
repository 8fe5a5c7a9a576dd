"""Reading a folder of someone's predictions."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.errors import ThangkaError
from thangka_data.formats import labelme
from thangka_data.imaging.images import output_stems
from thangka_data.review.label_files import label_files_in
from thangka_data.utils.files import read_json


def _prediction_files(folder: Path, samples: Sequence[Sample]) -> list[Path]:
    """The file that names each image, and failing that the one named after it."""
    by_image, namesakes = defaultdict(list), defaultdict(set)
    for file in label_files_in(folder)[0]:
        if file.image:
            by_image[file.image.resolve()].append(file.path)
            namesakes[file.path.with_name(f"{file.image.stem}.json")].add(file.image.resolve())
    files = []
    for sample, by_name in zip(samples, _named_after(folder, samples)):
        naming = by_image[sample.path.resolve()]
        if not naming and len(namesakes[by_name]) > 1:
            raise ThangkaError(
                f"{by_name.parent} has predictions for several images named {sample.path.stem}, and none is "
                f"{sample.path}; predict on that image, into a folder of its own"
            )
        files.append(by_name if by_name in naming or not naming else naming[0])
    return files


def _named_after(folder: Path, samples: Sequence[Sample]) -> list[Path]:
    """By each image's stem; or, as `predict` writes them, in subfolders like those of the images."""
    images = [sample.path.absolute() for sample in samples]
    root, uses = Path(os.path.commonpath([image.parent for image in images])), Counter(image.stem for image in images)
    files = []
    for image, stem in zip(images, output_stems(images, root)):
        nested = folder / f"{stem}.json"
        files.append(nested if nested.is_file() or uses[image.stem] > 1 else folder / f"{image.stem}.json")
    return files


def read_predictions(folder: Path, samples: Sequence[Sample], schema: Schema) -> list[Annotation]:
    """One Labelme file for each image. They are scored as they are, without the checks of `convert`."""
    predictions = []
    for sample, path in zip(samples, _prediction_files(folder, samples)):
        size = sample.annotation.size_wh
        if not path.is_file():
            raise ThangkaError(
                f"{path} is missing; give each image a Labelme file, with no shapes if nothing was found"
            )
        try:
            if not labelme.is_labelme(document := read_json(path)):
                raise ThangkaError("is no Labelme file; see docs/predicting.md")
            draft = labelme.parse(document, schema)
        except ThangkaError as cause:
            raise ThangkaError(f"{path}: {cause}") from None
        for finding in draft.findings:
            if finding.severity == "error":
                raise ThangkaError(str(finding.about(str(path))).removeprefix("error: "))
        if len({limb.score is None for limb in draft.limbs}) > 1:
            raise ThangkaError(f"{path}: only some regions have a score; give one to all or to none")
        predictions.append(draft.annotation(draft.declared_wh or size, len(schema.joints)).resized(size))
    return predictions
