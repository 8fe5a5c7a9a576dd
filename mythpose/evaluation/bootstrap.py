"""How far a score would move on other paintings: percentile intervals, from resamples of those that were scored."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mythpose.evaluation.joints import groups_of, joint_ratios
from mythpose.evaluation.metrics import MAP_THRESHOLDS, ImageScore, Pool
from mythpose.evaluation.precision import THRESHOLDS, Ranking, rankings, resampled_precision
from mythpose.evaluation.ratios import Ratio, values_of
from thangka_data.core.schema import Schema

RESAMPLES = 1000
_PERCENTILES = (2.5, 97.5)
_LEAST_PAINTINGS = 5  # resamples of fewer are too alike to show the spread
_COPIES_AT_ONCE = 2**15  # images times resamples, so that the arrays stay in the cache


@dataclass(frozen=True)
class Estimate:
    """Scores with their values in each resample. The draws depend only on how many paintings and seeds there are, so
    subtracting two estimates of the same paintings pairs them."""

    images: int
    values: dict[str, float]  # those that exist
    resamples: dict[str, np.ndarray]  # (B,), of those that enough paintings bear on
    by_tag: dict[str, "Estimate"] = field(default_factory=dict)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.images,
            _differences(self.values, other.values),
            _differences(self.resamples, other.resamples),
            _differences(self.by_tag, other.by_tag),
        )

    def without(self, is_unwanted: Callable[[str], bool]) -> "Estimate":
        return Estimate(
            self.images,
            {name: value for name, value in self.values.items() if not is_unwanted(name)},
            {name: values for name, values in self.resamples.items() if not is_unwanted(name)},
            {tag: tagged.without(is_unwanted) for tag, tagged in self.by_tag.items()},
        )

    def intervals(self) -> dict[str, list[float]]:
        """At 95%. A resample with nothing to score is passed over."""
        return {name: np.nanpercentile(values, _PERCENTILES).tolist() for name, values in self.resamples.items()}

    def as_dict(self) -> dict[str, Any]:
        by_tag = {"by_tag": {tag: tagged.as_dict() for tag, tagged in self.by_tag.items()}} if self.by_tag else {}
        return {"images": self.images, **self.values, "intervals": self.intervals(), **by_tag}


def _differences(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    return {name: first[name] - second[name] for name in first if name in second}


def estimate(seeds: Sequence[Sequence[ImageScore]], schema: Schema) -> Estimate:
    """The mean of one or more runs that scored the same paintings. The runs are resampled as well."""
    pools = [Pool(images, schema) for images in seeds]
    tagged = [pool.by_tag() for pool in pools]
    return _mean(pools, {tag: _mean([own[tag] for own in tagged], {}) for tag in tagged[0]})


def _mean(pools: list[Pool], by_tag: dict[str, Estimate]) -> Estimate:
    values, resamples = list(map(values_of_pool, pools)), list(map(_resample, pools))
    count = len(pools)
    drawn = np.random.default_rng(1).integers(count, size=(count, RESAMPLES))
    return Estimate(
        len(pools[0].images),
        {name: float(own.mean()) for name, own in _stacked(values).items()},
        {name: np.take_along_axis(own, drawn, 0).mean(0) for name, own in _stacked(resamples).items()},
        by_tag,
    )


def _stacked(runs: Sequence[dict[str, Any]]) -> dict[str, np.ndarray]:
    names = [name for name in runs[0] if all(run.get(name) is not None for run in runs)]
    return {name: np.array([run[name] for run in runs]) for name in names}


def _ratios(pool: Pool) -> dict[str, Ratio]:
    groups = groups_of(pool.joints, pool.schema)
    return pool.ratios() | {f"{name}_pckh": joint_ratios(pool.joints, own)["pckh"] for name, own in groups.items()}


def values_of_pool(pool: Pool) -> dict[str, Any]:
    """Every score that an estimate can have."""
    return pool.maps() | values_of(_ratios(pool))


def _resample(pool: Pool) -> dict[str, np.ndarray]:
    ratios = {name: ratio for name, ratio in _ratios(pool).items() if _is_enough(ratio.denominators)}
    ranked = {measure: list(rankings(outcomes).values()) for measure, outcomes in pool.outcomes().items()}
    ranked = {measure: parts for measure, parts in ranked.items() if _is_enough(sum(part.truths for part in parts))}
    batches = [score_resamples(ranked, ratios, copies) for copies in _draw_copies(len(pool.images))]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _is_enough(by_painting: Any) -> bool:
    return bool(np.count_nonzero(by_painting) >= _LEAST_PAINTINGS)


def _draw_copies(images: int) -> Iterator[np.ndarray]:
    """(N, B) how often each image is in each resample, for some of the resamples at a time."""
    rng, at_once = np.random.default_rng(0), max(_COPIES_AT_ONCE // images, 32)
    for start in range(0, RESAMPLES, at_once):
        copies = rng.multinomial(images, np.full(images, 1 / images), min(at_once, RESAMPLES - start))
        yield np.ascontiguousarray(copies.T, np.float32)


def score_resamples(
    ranked: dict[str, list[Ranking]], ratios: dict[str, Ratio], copies: np.ndarray
) -> dict[str, np.ndarray]:
    """(B,) of each score, as if each image were there as often as (N, B) `copies` says."""
    scores: dict[str, np.ndarray] = {}
    with np.errstate(invalid="ignore"):  # 0 / 0 is a resample with nothing to score
        for measure, parts in ranked.items():
            precision = np.array(
                [[resampled_precision(part, row, copies) for row in range(len(THRESHOLDS))] for part in parts]
            )
            means = 100 * np.nansum(precision, 0) / np.isfinite(precision).sum(0)
            scores |= {f"{measure}_{name}": means[rows].mean(0) for name, rows in MAP_THRESHOLDS.items()}
        for name, ratio in ratios.items():
            scores[name] = (ratio.numerators @ copies) / (ratio.denominators @ copies)
    return scores
