"""`predict`: a folder of images in; Labelme files, COCO results or pictures out."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.rows import limb_rows
from mythpose.inference.workers import map_batches
from mythpose.predictor import Predictor
from mythpose.weights.choice import describe_models, refiner_named, weights_named
from thangka.arguments import Confidence, ImageSize, command, existing
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.errors import Finding, ThangkaError, refusal, warning
from thangka_data.formats import coco, labelme
from thangka_data.imaging.drawing import draw_skeletons, save_picture
from thangka_data.imaging.images import Decoded, find_images, output_stems, probe, read_reduced
from thangka_data.utils.files import StrPath, read_json, write_atomically
from thangka_data.utils.report import counted

RESULTS = "coco-results.json"
_POSE, _HEAT = ".pose.jpg", ".gradcam.jpg"
_PICTURE_SIDE = 960
_DOUBTFUL = 10  # listed


@dataclass(frozen=True)
class Predictions:
    out: Path
    models: str
    schema: Schema
    found: dict[Path, Annotation]  # by image
    findings: list[Finding]

    def rows(self) -> list[dict[str, Any]]:
        """One for each limb, as `pandas.DataFrame` takes them."""
        return [
            {"image": str(image)} | row for image, limbs in self.found.items() for row in limb_rows(limbs, self.schema)
        ]

    def __str__(self) -> str:
        lines = [f"{self.out}: predicted {counted(len(self.found), 'image')} with {self.models}."]
        if doubts := sorted((_mean_score(limbs), str(image)) for image, limbs in self.found.items()):
            lines.append("The least certain, by mean score:")
            lines += [f"  {score:.2f}  {name}" for score, name in doubts[:_DOUBTFUL]]
        return "\n".join(lines)


def _mean_score(limbs: Annotation) -> float:
    return float(limbs.scores.mean()) if limbs.scores is not None and len(limbs) else 0.0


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
) -> Predictions:
    """Find the limbs in an image, or in every image in a folder."""
    source, writer = existing(images), _Writer(Path(out), tuple(formats), conf)
    paths = [path for path in find_images(source, excluding=writer.out) if not path.name.endswith((_POSE, _HEAT))]
    first = weights_named(weights)
    second = refiner_named(refine, first)
    predictor = Predictor.load(first, device, imgsz, second or "none")
    jobs = list(zip(paths, output_stems(paths, source)))
    needs_gradients = "gradcam" in formats and predictor.engine.backend != "cpu"  # a worker has no GPU of its own
    outcomes = map_batches(writer, predictor, jobs, list(map(_size_if_known, paths)), in_process=needs_gradients)
    found = {path: limbs for path, (limbs, _) in zip(paths, outcomes) if limbs is not None}
    if "coco" in formats:
        results = [
            entry | {"file_name": path.name}
            for number, path in enumerate(paths, 1)
            if path in found
            for entry in coco.results(found[path], number)
        ]
        write_atomically(writer.out / RESULTS, json.dumps(results).encode())
    findings = [finding for _, finding in outcomes if finding]
    return Predictions(writer.out, describe_models(first, second), predictor.schema, found, findings)


def _size_if_known(path: Path) -> tuple[int, int]:
    """A bad file is reported in its turn."""
    with suppress(ThangkaError, OSError):
        return probe(path).size_wh
    return 1, 1


@dataclass(frozen=True)
class _Writer:
    out: Path
    formats: tuple[str, ...]
    conf: float

    def __call__(
        self, predictor: Predictor, jobs: list[tuple[Path, str]]
    ) -> list[tuple[Annotation | None, Finding | None]]:
        draws = "pictures" in self.formats or "gradcam" in self.formats
        least_side = max(predictor.least_side, _PICTURE_SIDE) if draws else predictor.least_side
        outcomes: dict[Path, tuple[Annotation | None, Finding | None]] = {}
        images = {}
        for source, stem in jobs:
            try:
                images[source, stem] = read_reduced(source, least_side)
            except (ThangkaError, OSError) as cause:
                outcomes[source] = None, refusal(cause, str(source))
        found = predictor.predict_batch(list(images.values()), self.conf)
        for ((source, stem), image), limbs in zip(images.items(), found):
            finding = self._write_labelme(limbs, predictor.schema, source, stem) if "labelme" in self.formats else None
            self._draw(predictor, image, limbs, stem)
            outcomes[source] = limbs, finding
        return [outcomes[source] for source, _ in jobs]

    def _write_labelme(self, limbs: Annotation, schema: Schema, source: Path, stem: str) -> Finding | None:
        target = self.out / f"{stem}.json"
        if not _may_replace(target):
            return warning("kept", "holds someone's work and is kept; delete it to predict anew").about(str(target))
        write_atomically(target, labelme.dump(limbs, schema, _path_from(target.parent, source), True))
        return None

    def _draw(self, predictor: Predictor, image: Decoded, limbs: Annotation, stem: str) -> None:
        if "pictures" in self.formats:
            picture = draw_skeletons(image.pixels, limbs, predictor.schema, _PICTURE_SIDE)
            save_picture(self.out / f"{stem}{_POSE}", picture)
        if "gradcam" in self.formats:
            from mythpose.inference.gradcam import draw_gradcam

            picture = draw_gradcam(predictor.engine, image, predictor.imgsz, self.conf, _PICTURE_SIDE)
            save_picture(self.out / f"{stem}{_HEAT}", picture)


def _may_replace(path: Path) -> bool:
    with suppress(ThangkaError, OSError):
        return not os.path.lexists(path) or labelme.is_untouched_prediction(read_json(path))
    return False


def _path_from(folder: Path, image: Path) -> str:
    try:
        return Path(os.path.relpath(image.parent.resolve() / image.name, folder.resolve())).as_posix()
    except ValueError:  # another drive
        return image.resolve().as_posix()
