"""Most scores are a sum over images, divided by another. Kept by image, they can be taken of any set of images."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Ratio(NamedTuple):
    numerators: np.ndarray  # (N,) one for each image
    denominators: np.ndarray

    def value(self) -> float | None:
        total = self.denominators.sum()
        return float(self.numerators.sum() / total) if total else None


def sum_by_image(values: np.ndarray, rows_an_image: Any) -> np.ndarray:
    """(N,) from (R, ...) values, whose rows belong to N images in turn."""
    image_of_row = np.repeat(np.arange(len(rows_an_image)), rows_an_image)
    return np.bincount(image_of_row, values.sum(tuple(range(1, values.ndim))), len(rows_an_image))


def mean_of(values: np.ndarray, chosen: np.ndarray, rows_an_image: Any) -> Ratio:
    return Ratio(sum_by_image(values * chosen, rows_an_image), sum_by_image(chosen, rows_an_image))


def values_of(ratios: dict[str, Ratio]) -> dict[str, float | None]:
    return {name: ratio.value() for name, ratio in ratios.items()}


def percent(values: ArrayLike) -> float | None:
    return 100 * float(np.mean(np.asarray(values))) if np.size(values) else None
