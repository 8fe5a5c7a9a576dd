"""`eval`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from mythpose.evaluation import evaluate as evaluation
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.engines import describe_models, refiner_named, weights_named
from mythpose.predictor import load_model
from thangka.arguments import Confidence, ImageSize, Log, command, existing, optional_path
from thangka_data.errors import Finding, UsageError
from thangka_data.utils.files import StrPath


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, Any]
    findings: list[Finding] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return self.scores

    def __str__(self) -> str:
        return evaluation.tabulate(self.scores)


@command
def evaluate(
    dataset: StrPath = "dataset",
    *,
    weights: StrPath | None = None,
    refine: StrPath | None = None,
    predictions: StrPath | None = None,
    split: Literal["train", "val", "test"] | None = None,
    include_seen: bool = False,
    conf: Confidence = DEFAULT_CONF,
    imgsz: ImageSize | None = None,
    out: StrPath | None = None,
    device: str | None = None,
    log: Log = print,
) -> Evaluation:
    """Score a model, or a folder of predictions, on one split."""
    if predictions and (weights or refine):
        raise UsageError("give a model or --predictions, not both")
    if not predictions:
        first = weights_named(weights)
        log(f"Scoring {describe_models(first, refiner_named(refine, first))}.")
    scored = existing(predictions) if predictions else load_model(weights, device, imgsz, refine)
    return Evaluation(evaluation.evaluate(Path(dataset), split or "val", scored, conf, optional_path(out)))
