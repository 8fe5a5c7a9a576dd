"""Scores of whole figures: whether their limbs were counted rightly, and given to them."""

from typing import NamedTuple

import numpy as np

from thangka_data.core.annotation import Annotation, box_areas, intersections
from thangka_data.core.schema import Schema

_EMBRACED = 0.5  # of a consort's body box lies in her partner's
_NOBODY = -1


class Figures(NamedTuple):
    """One row for each of F true figures. P is the number of parts."""

    kind: np.ndarray  # (F,)
    central: np.ndarray  # (F,)
    consort: np.ndarray  # (F,)
    counts: np.ndarray  # (F, P) true limbs
    countable: np.ndarray  # (F, P) the source labels all of this part
    right: np.ndarray  # (F, P) its predicted figure has as many
    kept: np.ndarray  # (F,) limbs that were found and given to it


def measure_figures(truth: Annotation, found: Annotation, taken: np.ndarray, schema: Schema) -> Figures:
    """`taken` has the true limb that each predicted one matches, or -1.

    A true figure is compared with the predicted one that holds most of its matched limbs.
    """
    numbers, true_figure = np.unique(truth.figures, return_inverse=True)
    found_numbers, found_figure = np.unique(found.figures, return_inverse=True)
    counts = _table(true_figure, truth.classes, len(numbers), len(schema.parts))
    # The last predicted figure is empty, and stands for nobody.
    found_counts = _table(found_figure, found.classes, len(found_numbers) + 1, len(schema.parts))
    matched = taken >= 0
    votes = _table(true_figure[taken[matched]], found_figure[matched], len(counts), len(found_counts))
    chosen = np.where(votes.any(1), votes.argmax(1), _NOBODY)
    partners = _partners(truth, true_figure, schema)
    consorts = np.flatnonzero(partners != _NOBODY)
    votes[consorts, chosen[partners[consorts]]] = 0  # a pair taken for one figure is the partner's
    kinds = truth.figure_kinds(schema)
    return Figures(
        kind=np.array([kinds[number] for number in numbers.tolist()], str),
        central=numbers == truth.central_figure(schema),
        consort=partners != _NOBODY,
        counts=counts,
        countable=np.tile(~np.isin(np.arange(len(schema.parts)), list(truth.unlabelled_parts)), (len(counts), 1)),
        right=(counts == found_counts[chosen]) & (chosen != _NOBODY)[:, None],
        kept=votes.max(1),
    )


def _table(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def _partners(truth: Annotation, figure: np.ndarray, schema: Schema) -> np.ndarray:
    """(F,) for a consort, the figure that embraces her: one with a larger body, whose box holds most of her own."""
    is_body = np.isin(truth.classes, schema.with_role("body"))
    boxes, owners = truth.boxes_xyxy[is_body], figure[is_body]
    areas = box_areas(boxes)
    inside = intersections(boxes, boxes) > _EMBRACED * areas[:, None]
    embraced, embracing = np.nonzero(inside & (areas[:, None] < areas) & (owners[:, None] != owners))
    partners = np.full(figure.max(initial=-1) + 1, _NOBODY)
    partners[owners[embraced]] = owners[embracing]
    return partners
