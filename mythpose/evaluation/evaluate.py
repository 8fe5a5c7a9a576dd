"""`eval`: scoring a model, or someone else's predictions, on labelled images."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mythpose.evaluation.bootstrap import Estimate, estimate
from mythpose.evaluation.metrics import ImageScore, score_image, summarise
from mythpose.evaluation.pictures import draw_scores
from mythpose.evaluation.prediction_files import read_predictions
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.refiner import Refiner
from mythpose.inference.workers import map_batches
from mythpose.predictor import Predictor
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.imaging.images import Decoded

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
