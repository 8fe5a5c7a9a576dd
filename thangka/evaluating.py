"""`eval`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from mythpose.evaluation.evaluate import evaluate_samples, tabulate
from mythpose.evaluation.unseen import seen_by, unknown_notice, unseen
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.predictor import load_model
from mythpose.weights.choice import describe_models, refiner_named, weights_named
from thangka.arguments import Confidence, ImageSize, Log, command, existing, optional_path
from thangka_data.core.schema import Schema, default_schema
from thangka_data.dataset.folder import Sample, is_dataset, load_split, require_schema
from thangka_data.dataset.lock import reading
from thangka_data.dataset.source_samples import read_sources
from thangka_data.dataset.stored_fingerprints import stored_fingerprints
from thangka_data.errors import Finding, ThangkaError, UsageError
from thangka_data.utils.files import StrPath
from thangka_data.utils.report import counted, left_out_lines, summarise


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, Any]
    seen: list[Path] = field(default_factory=list)  # images of paintings that the model was trained on
    seen_included: bool = False  # in `scores`
    seen_known: bool = False  # false for predictions and older checkpoints, which may have seen any
    left_out: dict[str, int] = field(default_factory=dict)  # files of a source, by reason
    findings: list[Finding] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        seen = {"seen": len(self.seen), "seen_included": self.seen_included, "seen_known": self.seen_known}
        return self.scores | seen | {"left_out": self.left_out}

    def __str__(self) -> str:
        notes = left_out_lines(self.left_out)
        seen = f"{counted(len(self.seen), 'image')} that the model has seen in training"
        if self.seen and self.seen_included:
            notes.append(f"These scores include {seen}.")
        elif self.seen:
            notes.append(f"Left out {seen}; --include-seen admits them.")
        return "\n\n".join([tabulate(self.scores), *notes])


@dataclass(frozen=True)
class _Labelled:
    name: str  # of the split
    schema: Schema
    samples: Sequence[Sample]
    fingerprints: dict[str, bytes] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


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
    """Score a model, or a folder of predictions, on one split of a dataset or on any source.

    Paintings that the model was trained on are left out, unless `include_seen`.
    """
    if predictions and (weights or refine):
        raise UsageError("give a model or --predictions, not both")
    source, pictures = Path(dataset), optional_path(out)
    with reading(source):
        if predictions:
            labelled = _read(source, split, default_schema())
            scores = evaluate_samples(labelled.samples, labelled.schema, existing(predictions), conf, pictures)
            return Evaluation({"split": labelled.name} | scores, left_out=labelled.left_out, findings=labelled.findings)
        first = weights_named(weights)
        models = first, refiner_named(refine, first)
        log(f"Scoring {describe_models(*models)}.")
        model = load_model(first, device, imgsz, refine)
        labelled = _read(source, split, model.schema)
        require_schema(labelled.schema, model.schema, "the model")
        seen = seen_by(*models)
        if not seen.complete:
            log(unknown_notice("the model"))
        fresh = unseen(labelled.samples, seen, labelled.fingerprints)
        if not fresh and not include_seen:
            raise ThangkaError(
                f"the model has seen all {counted(len(labelled.samples), 'image')} in training; "
                "score it on other paintings, or add --include-seen"
            )
        scores = evaluate_samples(labelled.samples if include_seen else fresh, labelled.schema, model, conf, pictures)
    fresh_paths = {sample.path for sample in fresh}
    return Evaluation(
        scores={"split": labelled.name} | scores,
        seen=[sample.path for sample in labelled.samples if sample.path not in fresh_paths],
        seen_included=include_seen,
        seen_known=seen.complete,
        left_out=labelled.left_out,
        findings=labelled.findings,
    )


def _read(source: Path, split: str | None, schema: Schema) -> _Labelled:
    """A dataset has a schema of its own."""
    if is_dataset(source) or not source.exists():
        split = split or "val"
        schema, samples = load_split(source, split)
        if not samples:
            raise ThangkaError(f"{source} has no {split} images; name another --split")
        return _Labelled(split, schema, samples, stored_fingerprints(source))
    found = read_sources([source], schema)
    if not found.samples:
        reasons = [*summarise(found.findings), *left_out_lines(found.left_out)]
        raise ThangkaError("\n".join([f"{source} has no labelled painting to score; name another source", *reasons]))
    chosen = [sample for sample in found.samples if split in (None, sample.split)]
    if not chosen:
        raise ThangkaError(f"{source} states no {split} split; leave out --split to score all of it")
    return _Labelled(split or "source", schema, chosen, left_out=found.left_out, findings=found.findings)
