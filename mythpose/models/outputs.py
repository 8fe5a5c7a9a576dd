"""What the network's outputs mean. Kept apart from torch, so that an exported model runs without it."""

import numpy as np

from thangka_data.core.annotation import HIDDEN, VISIBLE

HRNET = "hrnet-msfa"
STRIDES, HEATMAP_STRIDE = (8, 16, 32), 4
# The values of one joint. The embedding follows them, if the model has KAL.
XY, MARKS, EMBEDDING = slice(0, 2), slice(2, 4), 4
EMBEDDING_HALF = 2  # the first half groups by figure, the second by limb
# A limb's hints of its figure: the middle of its body; whether it is a consort; the log of its count of this part.
BODY, CONSORT, LOG_COUNT = slice(0, 2), 2, 3
HINTS = 4
MARGIN = 1.0  # m of Eq. 23
COINCIDENT = 1.0  # pixels: joints this near are one point, such as a shared shoulder


def padded_side(side: float) -> int:
    return -int(-side // STRIDES[-1]) * STRIDES[-1]


def keypoints_of(xy: np.ndarray, marks: np.ndarray, own_slots: np.ndarray) -> np.ndarray:
    """(N, K, 3). `marks` is (N, K, 2): the probabilities that a joint is present, and that it is covered."""
    visibility = np.where(marks[..., 1:] > 0.5, HIDDEN, VISIBLE)
    return np.concatenate([xy, visibility], 2) * (own_slots & (marks[..., 0] > 0.5))[..., None]
