"""`eval`: scoring a model, or someone else's predictions, on labelled images."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mythpose.evaluation.bootstrap import Estimate, estimate
from mythpose.evaluation.metrics import ImageScore, score_image, summarise
from mythpose.evaluation.pictures import draw_scores
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.refiner import Refiner
from mythpose.inference.workers import map_batches
from mythpose.predictor import Predictor
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.errors import ThangkaError
from thangka_data.formats import labelme
from thangka_data.imaging.images import Decoded, output_stems
from thangka_data.utils.files import read_json

LEAST_CONF = 0.005  # average precision needs the unsure predictions too
_OF_BOXES = ("box_map50", "box_map75", "box_map", "precision", "recall", "right_counts", "consort_recall")


def predict_batch(
    model: Predictor | Refiner, images: list[Decoded], truths: list[Annotation], conf: float
) -> list[Annotation]:
    """HRNet-MSFA by itself is shown the true boxes."""
    return model.within(images, truths) if isinstance(model, Refiner) else model.predict_batch(images, conf)


def _score_batch(
    schema: Schema, conf: float, model: Predictor | Refiner, samples: Sequence[Sample]
) -> list[tuple[Annotation, ImageScore]]:
    truths = [sample.annotation for sample in samples]
    found = predict_batch(model, [sample.read_or_stop(model.least_side) for sample in samples], truths, LEAST_CONF)
    return [(limbs, score_image(truth, limbs, schema, conf)) for truth, limbs in zip(truths, found)]


def score_samples(
    model: Predictor | Refiner,
    samples: Sequence[Sample],
    schema: Schema,
    conf: float = DEFAULT_CONF,
    in_process: bool = False,
) -> tuple[list[Annotation], list[ImageScore]]:
    """Each image's prediction, and its score."""
    sizes = [sample.annotation.size_wh for sample in samples]
    scored = map_batches(partial(_score_batch, schema, conf), model, samples, sizes, in_process)
    return [limbs for limbs, _ in scored], [score for _, score in scored]


def _prediction_files(folder: Path, samples: Sequence[Sample]) -> list[Path]:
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


def evaluate_samples(
    samples: Sequence[Sample], schema: Schema, source: Predictor | Refiner | Path, conf: float, out: Path | None = None
) -> tuple[dict[str, Any], Estimate]:
    """The scores, and their resamples. `source` is a model or a folder of predictions. Pictures go into `out`."""
    if isinstance(source, Path):
        predictions = read_predictions(source, samples, schema)
        images = [score_image(sample.annotation, found, schema, conf) for sample, found in zip(samples, predictions)]
    else:
        predictions, images = score_samples(source, samples, schema, conf)
    scores, estimated = summarise(images, schema), estimate([images], schema)
    if isinstance(source, Refiner):
        scores, estimated = _without_boxes(scores), estimated.without(needs_found_boxes)
    scores["intervals"] = estimated.intervals()
    for tag, tagged in estimated.by_tag.items():
        scores["by_tag"][tag]["intervals"] = tagged.intervals()
    if out:
        sure = [
            found if found.scores is None else found.select(np.asarray(found.scores >= conf)) for found in predictions
        ]
        draw_scores(out, samples, sure, images, scores, schema)
    return scores, estimated


def needs_found_boxes(score: str) -> bool:
    """A model that was given the boxes earns no credit for them."""
    return score in _OF_BOXES or score.endswith("_count_acc")


def _without_boxes(scores: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _without_boxes(value) if isinstance(value, dict) else None if needs_found_boxes(name) else value
        for name, value in scores.items()
    }
