"""`predict`: a folder of images in; Labelme files, COCO results or pictures out."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np

from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.engines import describe_models, refiner_named, weights_named, workers_for
from mythpose.predictor import Predictor
from thangka.arguments import Confidence, ImageSize, command, existing
from thangka_data.core.annotation import Annotation
from thangka_data.errors import Finding, ThangkaError, refusal, warning
from thangka_data.formats import coco, labelme
from thangka_data.imaging.drawing import draw_skeletons, save_picture
from thangka_data.imaging.images import find_images, output_stems, read_reduced
from thangka_data.utils.files import StrPath, read_json, stamp_of, write_atomically
from thangka_data.utils.parallel import parallel_map
from thangka_data.utils.report import Report, counted

RESULTS = "coco-results.json"
_POSE, _HEAT = ".pose.jpg", ".gradcam.jpg"
_PICTURE_SIDE = 960
_DOUBTFUL = 10  # listed


@dataclass(frozen=True)
class PredictSettings:
    weights: Path
    refine: Path | None
    conf: float
    formats: tuple[str, ...] = ("labelme",)  # also coco, pictures and gradcam
    device: str | None = None
    imgsz: int | None = None


@cache
def _predictor(settings: PredictSettings, _stamp: str) -> Predictor:
    return Predictor.load(settings.weights, settings.device, settings.imgsz, settings.refine or "none")


def _may_replace(path: Path) -> bool:
    with suppress(ThangkaError, OSError):
        return not os.path.lexists(path) or labelme.is_untouched_prediction(read_json(path))
    return False


def _path_from(folder: Path, image: Path) -> str:
    try:
        return Path(os.path.relpath(image.parent.resolve() / image.name, folder.resolve())).as_posix()
    except ValueError:  # another drive
        return image.resolve().as_posix()


@dataclass(frozen=True)
class _Worker:
    settings: PredictSettings
    stamp: str
    out: Path

    def __call__(self, job: tuple[Path, str]) -> tuple[Annotation | None, Finding | None]:
        (source, stem), settings, finding = job, self.settings, None
        predictor, drawn = _predictor(settings, self.stamp), {"pictures", "gradcam"}.intersection(settings.formats)
        try:
            image = read_reduced(source, max(predictor.least_side, _PICTURE_SIDE * bool(drawn)))
        except (ThangkaError, OSError) as cause:
            return None, refusal(cause, str(source))
        found, target = predictor(image, settings.conf), self.out / f"{stem}.json"
        if "labelme" in settings.formats:
            if _may_replace(target):
                write_atomically(target, labelme.dump(found, predictor.schema, _path_from(target.parent, source), True))
            else:
                finding = warning("kept", "holds someone's work and is kept; delete it to predict anew").about(
                    str(target)
                )
        if "pictures" in drawn:
            save_picture(
                self.out / f"{stem}{_POSE}", draw_skeletons(image.pixels, found, predictor.schema, _PICTURE_SIDE)
            )
        if "gradcam" in drawn:
            from mythpose.inference.gradcam import draw_gradcam

            save_picture(self.out / f"{stem}{_HEAT}", draw_gradcam(predictor, image, settings.conf, _PICTURE_SIDE))
        return found, finding


def predict_files(source: Path, out: Path, settings: PredictSettings) -> Report:
    images = [path for path in find_images(source, excluding=out) if not path.name.endswith((_POSE, _HEAT))]
    jobs, models = list(zip(images, output_stems(images, source))), (settings.weights, settings.refine)
    stamp = " ".join(stamp_of(path) for path in models if path)
    engine = _predictor(settings, stamp).engine  # a bad file is refused here, and forked workers inherit a good one
    workers = workers_for(engine, len(jobs))
    report, results, doubts = Report(), [], []
    outcomes = parallel_map(_Worker(settings, stamp, out), jobs, "Predicting", workers=workers, chunk=2)
    for number, ((image, _), (found, finding)) in enumerate(zip(jobs, outcomes), 1):
        report.findings += [finding] if finding else []
        if found is not None:
            doubts.append(
                (float(np.mean(found.scores)) if found.scores is not None and len(found) else 0.0, str(image))
            )
            if "coco" in settings.formats:
                results += [entry | {"file_name": image.name} for entry in coco.results(found, number)]
    if "coco" in settings.formats:
        write_atomically(out / RESULTS, json.dumps(results).encode())
    report.lines.append(f"{out}: predicted {counted(len(doubts), 'image')} with {describe_models(*models)}.")
    report.lines += ["The least certain, by mean score:"] if doubts else []
    report.lines += [f"  {score:.2f}  {name}" for score, name in sorted(doubts)[:_DOUBTFUL]]
    return report


@command
def predict(
    images: StrPath,
    *,
    out: StrPath,
    weights: StrPath | None = None,
    refine: StrPath | None = None,
    conf: Confidence = DEFAULT_CONF,
    formats: Sequence[Literal["labelme", "coco", "pictures", "gradcam"]] = ("labelme",),
    imgsz: ImageSize | None = None,
    device: str | None = None,
) -> Report:
    """Find the limbs in an image, or in every image in a folder."""
    first = weights_named(weights)
    settings = PredictSettings(first, refiner_named(refine, first), conf, tuple(formats), device, imgsz)
    return predict_files(existing(images), Path(out), settings)
