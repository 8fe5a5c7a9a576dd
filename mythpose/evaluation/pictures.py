"""Plots of the scores, and a sheet of the worst images."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mythpose.evaluation.metrics import ImageScore
from mythpose.evaluation.precision import RECALLS, curves
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.imaging.drawing import contact_sheet, draw_skeletons, save_figure, save_picture
from thangka_data.utils.files import write_atomically

_WORST = 8


def draw_scores(
    out: Path,
    samples: Sequence[Sample],
    predictions: list[Annotation],
    images: list[ImageScore],
    scores: dict[str, Any],
    schema: Schema,
) -> None:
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
    save_figure(out / "scores.png", figure)

    quality = [image.agreement() for image in images]
    worst, pictures = np.argsort(quality)[:_WORST].tolist(), []
    for index in worst:
        pixels = samples[index].read(480).pixels
        pictures += [draw_skeletons(pixels, limbs, schema) for limbs in (samples[index].annotation, predictions[index])]
    save_picture(out / "worst.jpg", contact_sheet(pictures, 4))
    write_atomically(out / "worst.txt", "".join(f"{samples[index].path.name}\n" for index in worst).encode())
