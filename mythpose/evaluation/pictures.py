"""What `eval --out` writes: plots of the scores, and labels beside predictions as a page and as a sheet."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mythpose.evaluation.metrics import ImageScore
from mythpose.evaluation.precision import RECALLS, curves
from mythpose.evaluation.tables import INTERVALS, score_tables
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.imaging.drawing import contact_sheet, draw_skeletons, save_figure, save_picture
from thangka_data.stats.counts import Table
from thangka_data.stats.entries import Comparison, entries_of
from thangka_data.stats.page import write_page
from thangka_data.utils.files import located, write_atomically

PAGE = "report.html"
_WORST = 8  # on the sheet


def draw_scores(
    out: Path,
    samples: Sequence[Sample],
    predictions: list[Annotation],
    images: list[ImageScore],
    scores: dict[str, Any],
    schema: Schema,
) -> None:
    """`predictions` hold only the limbs that were sure enough to count."""
    _plot(out / "scores.png", images, scores, schema)
    order = np.argsort([image.agreement() for image in images], kind="stable").tolist()
    _draw_sheet(out, [(samples[index], predictions[index]) for index in order[:_WORST]], schema)
    entries = entries_of(samples)
    for entry, prediction, image in zip(entries, predictions, images):
        entry.comparison = _comparison(prediction, image)
    tables = [Table(title, rows) for title, rows in score_tables({"split": ""} | scores).items()]
    if scores["intervals"]:
        tables[0] = tables[0]._replace(remark=INTERVALS)
    write_page(
        out / PAGE, f"Labels and predictions: {located(out).name}", schema, [entries[index] for index in order], tables
    )


def _comparison(prediction: Annotation, image: ImageScore) -> Comparison:
    if prediction.scores is not None:  # in the order that it was matched in
        prediction = prediction.select(np.argsort(-prediction.scores, kind="stable"))
    missed, spurious = np.flatnonzero(~image.found), np.flatnonzero(image.is_spurious)
    return Comparison(prediction, image.agreement(), missed.tolist(), spurious.tolist())


def _plot(path: Path, images: list[ImageScore], scores: dict[str, Any], schema: Schema) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(14, 4), layout="constrained")
    *panels, bars = figure.subplots(1, 3)
    for axes, name in zip(panels, ("box", "pose")):
        for part, precision in curves([getattr(image, name) for image in images]).items():
            axes.plot(RECALLS, precision[0], label=schema.part_names[part].replace("$", r"\$"))
        axes.set(title=f"{name}, at 0.5", xlabel="recall", ylabel="precision", ylim=(0, 1.02))
        axes.legend()
    joints = scores["by_joint"]
    bars.barh([name.replace("$", r"\$") for name in joints], [row["pck"] or 0 for row in joints.values()])
    bars.set(title="PCK@0.1", xlim=(0, 100))
    save_figure(path, figure)


def _draw_sheet(out: Path, worst: list[tuple[Sample, Annotation]], schema: Schema) -> None:
    pictures = []
    for sample, prediction in worst:
        pixels = sample.read_or_stop(480).pixels
        pictures += [draw_skeletons(pixels, limbs, schema) for limbs in (sample.annotation, prediction)]
    save_picture(out / "worst.jpg", contact_sheet(pictures, 4))
    write_atomically(out / "worst.txt", "".join(f"{sample.path.name}\n" for sample, _ in worst).encode())
