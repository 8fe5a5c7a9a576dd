"""`predict`: a folder of images in; Labelme files, tables, COCO results or pictures out."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mythpose.inference.corrections import DOUBTFUL_CONF, expect_corrections
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.grouping import sure_limbs
from mythpose.inference.rows import limb_rows
from mythpose.inference.workers import map_batches
from mythpose.predictor import Predictor
from mythpose.weights.choice import describe_models, refiner_named, weights_named
from thangka.arguments import Confidence, ImageSize, command, existing
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.errors import Finding, ThangkaError, refusal, warning
from thangka_data.formats import coco, labelme
from thangka_data.formats.prediction_layout import HEAT, POSE, QUEUE, RESULTS, is_by_product
from thangka_data.imaging.drawing import draw_figures, save_picture
from thangka_data.imaging.images import Decoded, find_images, probe, read_reduced
from thangka_data.review.label_files import may_replace, path_from, read_label_file
from thangka_data.review.stems import prediction_stems
from thangka_data.review.tables import QueueEntry, figure_rows, read_figures, write_figures, write_queue
from thangka_data.utils.files import StrPath, write_atomically
from thangka_data.utils.report import counted, printable

_SUFFIXES = {"labelme": ".json", "pictures": POSE, "gradcam": HEAT}
_PICTURE_SIDE = 960
_LISTED = 10


@dataclass(frozen=True)
class Predictions:
    """What `predict` found."""

    out: Path
    models: str
    schema: Schema
    found: dict[Path, Annotation]  # by image
    queue: list[QueueEntry]  # the most corrections first
    findings: list[Finding]

    def rows(self) -> list[dict[str, Any]]:
        """One for each limb, as `pandas.DataFrame` takes them."""
        return [
            {"image": str(image)} | row for image, limbs in self.found.items() for row in limb_rows(limbs, self.schema)
        ]

    def figure_rows(self) -> list[dict[str, Any]]:
        """One for each figure, with the columns of `figures.csv`."""
        return [row for image, limbs in self.found.items() for row in figure_rows(str(image), limbs, self.schema)]

    def __str__(self) -> str:
        lines = [f"{self.out}: predicted {counted(len(self.found), 'image')} with {self.models}."]
        if self.queue:
            lines.append(f"Review these first; {self.out / QUEUE} ranks them all by the corrections expected:")
        for entry in self.queue[:_LISTED]:
            lines.append(printable(f"{entry.expected_corrections:6.1f}  {entry.image}: {entry.reason}"))
        return "\n".join(lines)


@command
def predict(
    images: StrPath,
    *,
    out: StrPath,
    weights: StrPath | None = None,
    refine: StrPath | None = None,
    conf: Confidence = DEFAULT_CONF,
    formats: Sequence[Literal["labelme", "csv", "coco", "pictures", "gradcam"]] = ("labelme",),
    imgsz: ImageSize | None = None,
    looks: Literal[1, 2] | None = None,
    device: str | None = None,
) -> Predictions:
    """Find the limbs in an image, or in every image in a folder, and rank the images for review in `review.csv`."""
    source, writer = existing(images), _Writer(Path(out), tuple(formats), conf)
    paths = [path for path in find_images(source, excluding=writer.out) if not is_by_product(path.name)]
    if not paths:
        raise ThangkaError(f"{source} holds only pictures that predict drew; name the paintings themselves")
    jobs = list(zip(paths, prediction_stems(paths, source, writer.out)))
    first = weights_named(weights)
    second = refiner_named(refine)
    predictor = Predictor.load(first, device, imgsz, second, looks)
    if "csv" in formats:
        read_figures(writer.out, predictor.schema)  # if it is to be refused, then before the long work
    needs_gradients = "gradcam" in formats and predictor.engine.backend != "cpu"  # a worker has no GPU of its own
    outcomes = map_batches(writer, predictor, jobs, list(map(_size_if_known, paths)), in_process=needs_gradients)
    found = {path: outcome.limbs for path, outcome in zip(paths, outcomes) if outcome.limbs is not None}
    queue = [outcome.entry for outcome in outcomes if outcome.entry]
    queue.sort(key=lambda entry: -entry.expected_corrections)
    if "coco" in formats:
        _write_coco(writer.out / RESULTS, source, paths, found)
    if "csv" in formats:
        write_figures(writer.out, found, predictor.schema)
    write_queue(writer.out, queue)
    findings = [outcome.finding for outcome in outcomes if outcome.finding]
    return Predictions(writer.out, describe_models(first, second), predictor.schema, found, queue, findings)


def _size_if_known(path: Path) -> tuple[int, int]:
    """A bad file is reported in its turn."""
    with suppress(ThangkaError, OSError):
        return probe(path).size_wh
    return 1, 1


def _write_coco(target: Path, source: Path, paths: list[Path], found: dict[Path, Annotation]) -> None:
    root = source if source.is_dir() else source.parent
    results = [
        entry | {"file_name": path.relative_to(root).as_posix()}
        for number, path in enumerate(paths, 1)
        if path in found
        for entry in coco.results(found[path], number)
    ]
    write_atomically(target, json.dumps(results).encode())


class _Outcome(NamedTuple):
    limbs: Annotation | None = None
    entry: QueueEntry | None = None
    finding: Finding | None = None


@dataclass(frozen=True)
class _Writer:
    out: Path
    formats: tuple[str, ...]
    conf: float

    def __call__(self, predictor: Predictor, jobs: list[tuple[Path, str]]) -> list[_Outcome]:
        draws = "pictures" in self.formats or "gradcam" in self.formats
        least_side = max(predictor.least_side, _PICTURE_SIDE) if draws else predictor.least_side
        outcomes, images = {}, {}
        for source, stem in jobs:
            try:
                images[source, stem] = read_reduced(source, least_side)
            except (ThangkaError, OSError) as cause:
                outcomes[source] = _Outcome(finding=refusal(cause, str(source)))
        found = predictor.predict_batch(list(images.values()), min(self.conf, DOUBTFUL_CONF))
        for ((source, stem), image), candidates in zip(images.items(), found):
            limbs = sure_limbs(candidates, self.conf)
            finding = self._write_labelme(limbs, predictor.schema, source, stem) if "labelme" in self.formats else None
            self._draw(predictor, image, limbs, stem)
            outcomes[source] = _Outcome(limbs, self._entry(candidates, predictor.schema, source, stem), finding)
        return [outcomes[source] for source, _ in jobs]

    def _write_labelme(self, limbs: Annotation, schema: Schema, source: Path, stem: str) -> Finding | None:
        target = self.out / f"{stem}.json"
        if not may_replace(target):
            return warning("kept", "holds someone's work and is kept; delete it to predict anew").about(str(target))
        write_atomically(target, labelme.dump(limbs, schema, path_from(target.parent, source), True))
        return None

    def _draw(self, predictor: Predictor, image: Decoded, limbs: Annotation, stem: str) -> None:
        if "pictures" in self.formats:
            save_picture(self.out / f"{stem}{POSE}", draw_figures(image.pixels, limbs, predictor.schema, _PICTURE_SIDE))
        if "gradcam" in self.formats:
            from mythpose.inference.gradcam import draw_gradcam

            picture = draw_gradcam(predictor.engine, image, predictor.imgsz, self.conf, _PICTURE_SIDE)
            save_picture(self.out / f"{stem}{HEAT}", picture)

    def _entry(self, candidates: Annotation, schema: Schema, source: Path, stem: str) -> QueueEntry:
        file = next(filter(Path.exists, (self.out / f"{stem}{suffix}" for suffix in _SUFFIXES.values())), None)
        with suppress(ThangkaError, OSError):
            if (labels := read_label_file(self.out / f"{stem}.json")) and labels.finished:
                return QueueEntry(source, 0.0, "already reviewed", file)
        return QueueEntry(source, *expect_corrections(candidates, schema, self.conf), file)
