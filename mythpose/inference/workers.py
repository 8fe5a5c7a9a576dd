"""Predicting on many files with every core: workers decode, assemble and write, and share the one GPU."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from mythpose.inference.canvas import batches_by_canvas
from mythpose.inference.engines import Engine, batch_size
from thangka_data.utils.parallel import core_count, parallel_map, worker_count
from thangka_data.utils.serving import serving

Model = TypeVar("Model")  # a Predictor or a Refiner
Item = TypeVar("Item")
Result = TypeVar("Result")
_FEW = 8  # so few images are not worth starting workers for
_MESSAGE_BYTES = 20 * 2**20  # a batch at 640 px


def map_batches(
    work: Callable[[Model, list[Item]], list[Result]],
    model: Model,
    items: Sequence[Item],
    sizes_wh: Sequence[tuple[int, int]],
    in_process: bool = False,
) -> list[Result]:
    """`work(model, batch)` for batches of items whose images share a canvas. The results are in the items' order."""
    engine: Engine = model.engine  # type: ignore[attr-defined]
    most = min(batch_size(engine), math.ceil(len(items) / core_count()))  # every core gets some
    batches = batches_by_canvas(sizes_wh, model.imgsz, most)  # type: ignore[attr-defined]
    has_onnx = any(stage.engine.backend == "onnx" for stage in _stages(model))  # it spreads the work itself
    alone = in_process or len(items) <= _FEW or has_onnx
    workers = 1 if alone else worker_count(len(batches), sizes_wh)
    jobs = [[items[index] for index in batch] for batch in batches]
    results: dict[int, Result] = {}
    with _for_workers(model, workers) as shared:
        outcomes = parallel_map(partial(work, shared), jobs, "Predicting", workers=workers, chunk=1)
        for batch, outcome in zip(batches, outcomes, strict=True):
            results.update(zip(batch, outcome, strict=True))
    return [results[index] for index in range(len(items))]


def _stages(model: Any) -> list[Any]:
    return [stage for stage in (model, getattr(model, "refiner", None)) if stage]


@dataclass(frozen=True)
class _ParentsEngine:
    run: Callable[..., list[Any]]
    number: int
    backend: str
    square: bool

    def __call__(self, batch: np.ndarray, least_score: float = 0.0) -> list[Any]:
        return self.run(self.number, batch, least_score)


@contextmanager
def _for_workers(model: Any, workers: int) -> Iterator[Any]:
    """On a CPU each worker runs the network itself, on one core, which torch does best."""
    stages = _stages(model)
    if workers == 1 or all(stage.engine.backend == "cpu" for stage in stages):
        yield model
        return
    with serving(lambda number, *arguments: stages[number].engine(*arguments), workers, _MESSAGE_BYTES) as run:
        first, *second = (
            replace(stage, engine=_ParentsEngine(run, number, stage.engine.backend, stage.engine.square))
            for number, stage in enumerate(stages)
        )
        yield replace(first, refiner=second[0]) if second else first
