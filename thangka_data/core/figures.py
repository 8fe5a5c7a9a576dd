"""The figures of an annotation, summed up for tables and captions."""

from typing import NamedTuple

import numpy as np

from thangka_data.core.annotation import Annotation, box_areas, intersections
from thangka_data.core.schema import Schema

NOBODY = -1
_EMBRACED = 0.5  # of a consort's body box lies in her partner's


class FigureSummary(NamedTuple):
    number: int
    counts: dict[str, int]  # by the names of `counted_parts`
    box_xyxy: tuple[float, ...]  # round all its limbs
    score: float | None  # the mean of its limbs'


def counted_parts(schema: Schema) -> dict[str, int]:
    """Each part's id by its name, less the torso, of which a figure has one."""
    return {part.name: index for index, part in enumerate(schema.parts) if part.role != "body"}


def figure_boxes(annotation: Annotation) -> np.ndarray:
    """(F, 4) round all the limbs of each figure, in the order of their numbers."""
    own = [annotation.boxes_xyxy[annotation.figures == figure] for figure in np.unique(annotation.figures)]
    return np.reshape([[*boxes[:, :2].min(0), *boxes[:, 2:].max(0)] for boxes in own], (-1, 4))


def partners_of(annotation: Annotation, schema: Schema) -> np.ndarray:
    """(F,) for a consort, the figure that embraces her: one with a larger body, whose box holds most of her own."""
    numbers, figures = np.unique(annotation.figures, return_inverse=True)
    is_body = np.isin(annotation.classes, schema.with_role("body"))
    boxes, owners = annotation.boxes_xyxy[is_body], figures[is_body]
    areas = box_areas(boxes)
    inside = intersections(boxes, boxes) > _EMBRACED * areas[:, None]
    embraced, embracing = np.nonzero(inside & (areas[:, None] < areas) & (owners[:, None] != owners))
    partners = np.full(len(numbers), NOBODY)
    partners[owners[embraced]] = owners[embracing]
    return partners


def summarise_figures(limbs: Annotation, schema: Schema) -> list[FigureSummary]:
    summaries = []
    for number, box in zip(np.unique(limbs.figures).tolist(), map(tuple, figure_boxes(limbs).tolist())):
        own = limbs.select(limbs.figures == number)
        counts = {name: int((own.classes == part).sum()) for name, part in counted_parts(schema).items()}
        summaries.append(FigureSummary(number, counts, box, None if own.scores is None else float(own.scores.mean())))
    return summaries
