"""Scores of whole figures: whether their limbs were counted rightly, and given to them."""

from typing import NamedTuple

import numpy as np

from thangka_data.core.annotation import Annotation
from thangka_data.core.figures import NOBODY, partners_of
from thangka_data.core.schema import Schema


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
    chosen = np.where(votes.any(1), votes.argmax(1), NOBODY)
    partners = partners_of(truth, schema)
    consorts = np.flatnonzero(partners != NOBODY)
    votes[consorts, chosen[partners[consorts]]] = 0  # a pair taken for one figure is the partner's
    kinds = truth.figure_kinds(schema)
    return Figures(
        kind=np.array([kinds[number] for number in numbers.tolist()], str),
        central=numbers == truth.central_figure(schema),
        consort=partners != NOBODY,
        counts=counts,
        countable=np.tile(~np.isin(np.arange(len(schema.parts)), list(truth.unlabelled_parts)), (len(counts), 1)),
        right=(counts == found_counts[chosen]) & (chosen != NOBODY)[:, None],
        kept=votes.max(1),
    )


def _table(rows: np.ndarray, columns: np.ndarray, height: int, width: int) -> np.ndarray:
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)
