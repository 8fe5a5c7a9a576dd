"""Average precision as COCO defines it, without its cap on predictions and with our ignore regions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thangka_data.core.annotation import ABSENT, Annotation, box_areas, box_ious, covered_shares
from thangka_data.core.schema import Schema

THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALLS = np.linspace(0, 1, 101)
# From truth and predictions to their (D, G) similarity, and which of the G truths cannot be scored.
Similarity = Callable[[Annotation, Annotation, Schema], tuple[np.ndarray, np.ndarray]]


def by_box(truth: Annotation, found: Annotation, _schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    return box_ious(found.boxes_xyxy, truth.boxes_xyxy), np.zeros(len(truth), bool)


def closeness(gaps_xy: np.ndarray, true_boxes: np.ndarray, schema: Schema) -> np.ndarray:
    """Each joint's term of OKS, from (..., G, K, 2) gaps."""
    return np.exp(-(gaps_xy**2).sum(-1) / (8 * schema.sigmas**2 * np.maximum(box_areas(true_boxes), 1e-9)[:, None]))


def by_joints(truth: Annotation, found: Annotation, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    placed, xy = truth.keypoints[..., 2] > ABSENT, found.keypoints[:, None, :, :2]
    bare = placed.sum(1) == 0
    # A limb with no joints is not scored. As in COCO, it takes up predictions that lie within a box's size of it.
    low, high = truth.boxes_xyxy[:, None, :2], truth.boxes_xyxy[:, None, 2:]
    gaps = xy - np.where(bare[:, None, None], xy.clip(2 * low - high, 2 * high - low), truth.keypoints[..., :2])
    used = placed | bare[:, None]
    return (closeness(gaps, truth.boxes_xyxy, schema) * used).sum(2) / used.sum(1), bare


def match(similarity: np.ndarray, unscored: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """(T, D): the truth that each prediction takes, or -1. Predictions choose in turn, and come best first."""
    taken = np.full((len(thresholds), len(similarity)), -1)
    free = np.ones((len(thresholds), similarity.shape[1]), bool)
    for row in np.flatnonzero((similarity >= thresholds.min()).any(1)):
        offers = np.where(free & (similarity[row] >= thresholds[:, None]), similarity[row] + 2 * ~unscored, -1)
        chosen = offers.shape[1] - 1 - offers[:, ::-1].argmax(1)  # of equals, COCO takes the last
        agreed = offers.max(1) >= 0
        taken[agreed, row] = chosen[agreed]
        free[agreed, chosen[agreed]] = False
    return taken


def excused(truth: Annotation, found: Annotation) -> np.ndarray:
    """Predictions that are not held against a model if they match nothing."""
    inside = covered_shares(found.boxes_xyxy, truth.ignore_xyxy) > 0.5
    return inside | np.isin(found.classes, list(truth.unlabelled_parts))


@dataclass(frozen=True)
class Outcome:
    """Of one image."""

    classes: np.ndarray  # (D,)
    scores: np.ndarray  # (D,)
    hits: np.ndarray  # (T, D)
    misses: np.ndarray  # (T, D); a prediction that is not counted is neither
    true_classes: np.ndarray


def match_outcome(truth: Annotation, found: Annotation, schema: Schema, measure: Similarity) -> Outcome:
    """`found` is sorted, best first."""
    similarity, unscored = measure(truth, found, schema)
    taken = match(similarity * (found.classes[:, None] == truth.classes), unscored, THRESHOLDS)
    hits = np.append(~unscored, False)[taken]
    scores = np.ones(len(found)) if found.scores is None else found.scores
    return Outcome(found.classes, scores, hits, (taken < 0) & ~excused(truth, found), truth.classes[~unscored])


class Ranking(NamedTuple):
    """The predictions of one part in N images, best first."""

    images: np.ndarray  # (D,)
    hits: np.ndarray  # (T, D)
    misses: np.ndarray  # (T, D)
    truths: np.ndarray  # (N,) how many each image has


def rankings(outcomes: Sequence[Outcome]) -> dict[int, Ranking]:
    """For each part that has any truth."""
    if not outcomes:
        return {}
    classes, scores, hits, misses, truths = (
        np.concatenate(arrays, -1) for arrays in zip(*(vars(o).values() for o in outcomes))
    )
    images = np.arange(len(outcomes))
    image_of_prediction = images.repeat([len(outcome.classes) for outcome in outcomes])
    image_of_truth = images.repeat([len(outcome.true_classes) for outcome in outcomes])
    result = {}
    for part in np.unique(truths).tolist():
        order = np.flatnonzero(classes == part)
        order = order[np.argsort(-scores[order], kind="stable")]
        totals = np.bincount(image_of_truth[truths == part], minlength=len(images))
        result[part] = Ranking(image_of_prediction[order], hits[:, order], misses[:, order], totals)
    return result


def curves(outcomes: Sequence[Outcome]) -> dict[int, np.ndarray]:
    """For each part that has any truth, (T, 101): the best precision at each recall or more."""
    result = {}
    for part, ranking in rankings(outcomes).items():
        right, wrong = ranking.hits.cumsum(1), ranking.misses.cumsum(1)
        precision = np.pad(right / np.maximum(right + wrong, 1), ((0, 0), (0, 1)))
        precision = np.maximum.accumulate(precision[:, ::-1], 1)[:, ::-1]
        recalls = right / ranking.truths.sum()
        result[part] = np.array([row[np.searchsorted(recall, RECALLS)] for row, recall in zip(precision, recalls)])
    return result


def resampled_precision(ranking: Ranking, threshold: int, copies: np.ndarray) -> np.ndarray:
    """(B,) the mean of a curve, in B resamples that hold (N, B) `copies` of each image. NaN where none has a truth.

    Only a hit can raise the curve, so the misses between two hits are summed first, in one sparse product.
    """
    from scipy.sparse import coo_array  # slow to import, and only intervals need it

    hits, misses = ranking.hits[threshold], ranking.misses[threshold]
    places = hits.cumsum()[misses], ranking.images[misses]
    misses_before = coo_array((np.ones(misses.sum(), copies.dtype), places), shape=(hits.sum() + 1, len(copies)))
    right, wrong = copies[ranking.images[hits]].cumsum(0), (misses_before.tocsr() @ copies)[:-1].cumsum(0)
    best = np.maximum.accumulate((right / np.maximum(right + wrong, 1))[::-1])[::-1]
    truths = ranking.truths @ copies
    recall = right / np.maximum(truths, 1)
    nearest = np.rint((len(RECALLS) - 1) * recall).astype(int)
    recalls_reached = nearest + (RECALLS[nearest] <= recall)
    area = (best * np.diff(recalls_reached, axis=0, prepend=0)).sum(0)
    return np.where(truths > 0, area / len(RECALLS), np.nan)
