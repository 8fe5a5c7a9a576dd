"""What the labels say of each limb's figure, and where on the limb it is taught."""

from typing import NamedTuple

import numpy as np

from thangka_data.core.annotation import ABSENT, Annotation, box_centres
from thangka_data.core.figures import NOBODY, partners_of
from thangka_data.core.schema import Schema


class TrueHints(NamedTuple):
    hints: np.ndarray  # (N, 4)
    known: np.ndarray  # (N,); they are not for a figure that has no body in view
    nesting: np.ndarray  # (N,): 1 for a consort's body, -1 for the body that embraces her, and else 0


def true_hints(labels: Annotation, schema: Schema) -> TrueHints:
    figures, partners = np.unique(labels.figures, return_inverse=True)[1], partners_of(labels, schema)
    is_body = np.isin(labels.classes, schema.with_role("body"))
    bodies = np.zeros((len(partners), 2))
    bodies[figures[is_body]] = box_centres(labels.boxes_xyxy[is_body])
    is_consort = partners[figures] != NOBODY
    keys = figures * len(schema.parts) + labels.classes.clip(0)
    return TrueHints(
        hints=np.column_stack([bodies[figures], is_consort, np.log(np.bincount(keys)[keys])]),
        known=np.isin(figures, figures[is_body]),
        nesting=is_body * np.where(is_consort, 1, -1 * np.isin(figures, partners)),
    )


def telling_points(labels: Annotation, schema: Schema) -> np.ndarray:
    """(N, 2): the mean of the joints that a limb does not share, such as the middle of a forearm; or its box's."""
    telling = (labels.keypoints[..., 2] > ABSENT) & ~schema.shared
    telling &= np.isin(labels.classes, schema.with_role("limb"))[:, None]
    counts = telling.sum(1, keepdims=True)
    means = (labels.keypoints[..., :2] * telling[..., None]).sum(1) / counts.clip(1)
    return np.where(counts > 0, means, box_centres(labels.boxes_xyxy))
