"""How many limbs of a prediction a person will have to add or delete, and why.

A score is taken for the probability that its limb is real. So a limb that is kept adds the chance that it is not,
and one that falls short adds the chance that it is. Nothing is fitted, so it serves any model and schema.
"""

import numpy as np

from mythpose.inference.grouping import sure_limbs
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.utils.report import counted

DOUBTFUL_CONF = 0.05  # fainter limbs tell nothing more
_MISSED = 0.5  # the chance that a limb which a figure lacks was missed, and is not hidden
_MOST_REASONS, _LEAST_REASON = 3, 0.5

Cause = tuple[float, str]  # corrections, and the reason for them


def expect_corrections(candidates: Annotation, schema: Schema, conf: float) -> Cause:
    """Of the prediction at `conf`. `candidates` go down to `DOUBTFUL_CONF`."""
    sure = sure_limbs(candidates, conf)
    causes = [_wrong(sure, schema), _left_out(candidates, schema, conf), *_unlikely_counts(sure, schema)]
    causes.sort(key=lambda cause: -cause[0])
    reasons = [reason for corrections, reason in causes[:_MOST_REASONS] if corrections >= _LEAST_REASON]
    return sum(corrections for corrections, _ in causes), "; ".join(reasons) or "no doubts"


def _scores(limbs: Annotation) -> np.ndarray:
    return np.ones(len(limbs)) if limbs.scores is None else limbs.scores


def _mostly(limbs: Annotation, chances: np.ndarray, schema: Schema) -> str:
    by_part = np.bincount(limbs.classes, chances, len(schema.parts))
    return f", mostly {schema.part_names[by_part.argmax()]}s" if 2 * by_part.max() > by_part.sum() else ""


def _wrong(sure: Annotation, schema: Schema) -> Cause:
    chances = 1 - _scores(sure)
    doubts = float(chances.sum())
    return (
        doubts,
        f"doubts about {max(1, round(doubts))} of {counted(len(sure), 'limb')}{_mostly(sure, chances, schema)}",
    )


def _left_out(candidates: Annotation, schema: Schema, conf: float) -> Cause:
    kept = _scores(candidates) >= conf
    faint = candidates.select(~kept & (_scores(candidates) >= DOUBTFUL_CONF))
    chances = _scores(faint)
    on_faint_figure = np.isin(faint.figures, faint.figures[np.isin(faint.classes, schema.with_role("body"))])
    if 2 * chances[on_faint_figure].sum() > chances.sum():
        return float(chances.sum()), "a figure may be missing"
    return float(chances.sum()), f"{counted(len(faint), 'faint limb')} left out{_mostly(faint, chances, schema)}"


def _unlikely_counts(sure: Annotation, schema: Schema) -> list[Cause]:
    """A figure has the usual number of each part or more, and its arms and legs come in pairs."""
    if not len(sure):
        return [(float(schema.usual_counts.sum()), "nothing found")]
    causes = []
    for figure in np.unique(sure.figures[np.isin(sure.classes, schema.with_role("body"))]).tolist():
        counts = np.bincount(sure.classes[sure.figures == figure], minlength=len(schema.parts)).tolist()
        lacking, odd_counts = 0, []
        for part, count in zip(schema.parts, counts):
            unpaired = count % 2 if part.usual == 2 else 0
            if short := max((part.usual or 0) - count, unpaired):
                lacking += short
                odd_counts.append(counted(count, part.name))
        causes.append((_MISSED * lacking, f"figure {figure} has {', '.join(odd_counts)}"))
    return causes
