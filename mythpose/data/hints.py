"""What the labels say of each limb's figure, and where on the limb it is taught."""

import numpy as np

from thangka_data.core.annotation import ABSENT, Annotation
from thangka_data.core.figures import NOBODY, partners_of
from thangka_data.core.schema import Schema


def true_hints(labels: Annotation, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """(N, 4) hints, and (N,) whether they are known. They are not for a figure that has no body in view."""
    figures = np.unique(labels.figures, return_inverse=True)[1]
    is_body = np.isin(labels.classes, schema.with_role("body"))
    bodies = np.zeros((figures.max(initial=-1) + 1, 2))
    bodies[figures[is_body]] = _box_middles(labels)[is_body]
    is_consort = partners_of(labels, schema)[figures] != NOBODY
    keys = figures * len(schema.parts) + labels.classes.clip(0)
    hints = np.column_stack([bodies[figures], is_consort, np.log(np.bincount(keys)[keys])])
    return hints, np.isin(figures, figures[is_body])


def nesting(labels: Annotation, schema: Schema) -> np.ndarray:
    """(N,): 1 for a consort's body, -1 for the body that embraces her, and else 0."""
    figures, partners = np.unique(labels.figures, return_inverse=True)[1], partners_of(labels, schema)
    sides = np.where(partners[figures] != NOBODY, 1, -1 * np.isin(figures, partners))
    return sides * np.isin(labels.classes, schema.with_role("body"))


def telling_points(labels: Annotation, schema: Schema) -> np.ndarray:
    """(N, 2): the mean of the joints that a limb does not share, such as the middle of a forearm; or its box's."""
    telling = (labels.keypoints[..., 2] > ABSENT) & ~schema.shared
    telling &= np.isin(labels.classes, schema.with_role("limb"))[:, None]
    counts = telling.sum(1, keepdims=True)
    means = (labels.keypoints[..., :2] * telling[..., None]).sum(1) / counts.clip(1)
    return np.where(counts > 0, means, _box_middles(labels))


def _box_middles(labels: Annotation) -> np.ndarray:
    return (labels.boxes_xyxy[:, :2] + labels.boxes_xyxy[:, 2:]) / 2
