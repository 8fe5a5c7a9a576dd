"""The geometric check: do the features of two pictures line up, as those of one painting must?

Places are complex numbers, so that scaling and turning are one multiplication.
"""

from typing import NamedTuple

import numpy as np

from thangka_data.duplicates.features import Features

_MOST_BITS_SURE, _MOST_BITS_LIKELY, _MOST_BITS_IN_PLACE = 11, 15, 20  # that differ between two codes
_ROUGH_DRIFT, _DRIFT = 0.15, 0.06  # errors of place, as a share of the distance; they allow for a tilted camera
_SIZE_ERROR = 1.35
_MOST_TRIED = 48
_LEAST_FITTED, _LEAST_MATCHED = 4, 6
_LEAST_AGREEMENT = 0.84
_LEAST_SHARE, _LEAST_SHARE_IN_MIDDLE = 0.27, 0.35
_LEAST_SPREAD = 0.24


class Alignment(NamedTuple):
    """From places in the first picture to those in the second."""

    factor: complex
    source: complex
    target: complex

    def moved(self, places: np.ndarray) -> np.ndarray:
        return self.factor * (places - self.source) + self.target

    def inverse(self) -> "Alignment":
        return Alignment(1 / self.factor, self.target, self.source)


def same_painting(first: Features, second: Features) -> bool:
    distances = np.bitwise_count(first.codes[:, None] ^ second.codes)
    alignment = _align(first, second, distances)
    if alignment is None:
        return False
    if _area(first) * abs(alignment.factor) ** 2 < _area(second):
        return _fills(second, first, alignment.inverse(), distances.T)
    return _fills(first, second, alignment, distances)


def _area(features: Features) -> float:
    return features.corner.real * features.corner.imag


def _align(first: Features, second: Features, distances: np.ndarray) -> Alignment | None:
    """The alignment that nearly all sure matches agree on. Pictures that share only motifs have none."""
    nearest = distances.argmin(1)
    bits = distances[np.arange(len(nearest)), nearest]
    rows = np.flatnonzero((bits <= _MOST_BITS_LIKELY) & (bits == distances.min(0)[nearest]))
    if len(rows) < _LEAST_FITTED:
        return None
    columns, sure = nearest[rows], bits[rows] <= _MOST_BITS_SURE
    sources, targets, sizes = first.places[rows], second.places[columns], second.sizes[columns]
    scales = sizes / first.sizes[rows]
    # One match implies a scale and a shift. Start from the one that most others bear out.
    tried = np.s_[:_MOST_TRIED, None]
    reaches = targets - targets[tried]
    errors = np.abs(reaches - scales[tried] * (sources - sources[tried]))
    support = (errors < sizes + _ROUGH_DRIFT * np.abs(reaches)) & _same_size(scales, scales[tried])
    agreeing = support[support.sum(1).argmax()]
    for _ in range(2):
        alignment = _fit(sources[agreeing], targets[agreeing])
        if alignment is None:
            return None
        agreeing = _agree(alignment, first, rows, second, columns)
    return alignment if agreeing[sure].sum() >= _LEAST_AGREEMENT * sure.sum() else None


def _fit(sources: np.ndarray, targets: np.ndarray) -> Alignment | None:
    """By least squares."""
    if len(sources) < _LEAST_FITTED:
        return None
    source, target = sources.sum() / len(sources), targets.sum() / len(targets)
    offsets = sources - source
    covariance = np.vdot(offsets, targets - target)
    return Alignment(covariance / np.vdot(offsets, offsets), source, target) if covariance else None


def _same_size(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first < _SIZE_ERROR * second) & (second < _SIZE_ERROR * first)


def _agree(
    alignment: Alignment, first: Features, rows: np.ndarray, second: Features, columns: np.ndarray
) -> np.ndarray:
    """For each pair of features, whether the alignment lays one on the other."""
    places, sizes = second.places[columns], second.sizes[columns]
    errors = np.abs(alignment.moved(first.places[rows]) - places)
    allowed = sizes + _DRIFT * np.abs(places - alignment.target)
    return (errors < allowed) & _same_size(abs(alignment.factor) * first.sizes[rows], sizes)


def _fills(whole: Features, detail: Features, alignment: Alignment, distances: np.ndarray) -> bool:
    """Whether matches fill the picture that shows less, and its middle too: a shared frame leaves that empty."""
    rows, columns = np.nonzero(distances <= _MOST_BITS_IN_PLACE)
    matched = np.unique(rows[_agree(alignment, whole, rows, detail, columns)])
    if len(matched) < _LEAST_MATCHED:
        return False
    of_whole = _from_centre(alignment.moved(whole.places), detail.corner)
    of_detail = _from_centre(detail.places, detail.corner)
    for reach, least_share in ((1, _LEAST_SHARE), (0.5, _LEAST_SHARE_IN_MIDDLE)):
        found, *offered = (
            np.count_nonzero(np.abs(xy).max(1) < reach) for xy in (of_whole[matched], of_whole, of_detail)
        )
        if found < max(1, least_share * min(offered)):
            return False
    return bool(np.linalg.det(np.cov(of_whole[matched].T)) >= _LEAST_SPREAD**4)


def _from_centre(places: np.ndarray, corner: complex) -> np.ndarray:
    """(N, 2) x and y, which are -1 and 1 at the picture's edges."""
    return np.column_stack([places.real / corner.real, places.imag / corner.imag])
