"""`eval`."""

import os
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from mythpose.evaluation.evaluate import evaluate_samples
from mythpose.evaluation.pictures import PAGE
from mythpose.evaluation.tables import tabulate, tabulate_comparison
from mythpose.evaluation.unseen import seen_by, unknown_notice, unseen
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.refiner import Refiner
from mythpose.predictor import Predictor, load_model
from mythpose.weights.choice import describe_models, refiner_named, weights_named
from mythpose.weights.seen import Seen
from thangka.arguments import Confidence, ImageSize, Log, command, existing, optional_path
from thangka_data.core.schema import Schema, default_schema
from thangka_data.dataset.content_hash import content_hash
from thangka_data.dataset.folder import Sample, is_dataset, load_split, require_schema
from thangka_data.dataset.lock import reading
from thangka_data.dataset.source_samples import read_sources
from thangka_data.dataset.stored_fingerprints import stored_fingerprints
from thangka_data.errors import Finding, ThangkaError, UsageError
from thangka_data.utils.files import StrPath
from thangka_data.utils.report import counted, left_out_lines, summarise


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, Any]  # of the first model
    seen: list[Path] = field(default_factory=list)  # images of paintings that the model was trained on
    seen_included: bool = False  # in `scores`
    seen_known: bool = False  # false for predictions and older checkpoints, which may have seen any
    left_out: dict[str, int] = field(default_factory=dict)  # files of a source, by reason
    findings: list[Finding] = field(default_factory=list)
    models: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)  # the scores of each, by its name
    differences: dict[str, dict[str, Any]] = field(default_factory=dict)  # of each later model from the first
    dataset_hash: str | None = None  # as in a dataset's data card; a source has none
    pages: list[Path] = field(default_factory=list)  # of each model's mistakes

    def as_dict(self) -> dict[str, Any]:
        seen = {"seen": len(self.seen), "seen_included": self.seen_included, "seen_known": self.seen_known}
        compared = {"models": self.models, "differences": self.differences} if self.differences else {}
        return self.scores | seen | {"left_out": self.left_out, "dataset_hash": self.dataset_hash} | compared

    def __str__(self) -> str:
        notes = left_out_lines(self.left_out)
        seen = f"{counted(len(self.seen), 'image')} that {_subject(self.models)} has seen in training"
        if self.seen and self.seen_included:
            notes.append(f"These scores include {seen}.")
        elif self.seen:
            notes.append(f"Left out {seen}; --include-seen admits them.")
        notes += [f"Wrote {page}." for page in self.pages]
        tables = tabulate_comparison(self.models, self.differences) if self.differences else tabulate(self.scores)
        return "\n\n".join([tables, *notes])


@dataclass(frozen=True)
class _Labelled:
    name: str  # of the split
    schema: Schema
    samples: Sequence[Sample]
    fingerprints: dict[str, bytes] = field(default_factory=dict)
    left_out: dict[str, int] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    dataset_hash: str | None = None


@command
def evaluate(
    dataset: StrPath = "dataset",
    *,
    weights: StrPath | Sequence[StrPath] | None = None,
    refine: StrPath | None = None,
    predictions: StrPath | Sequence[StrPath] | None = None,
    split: Literal["train", "val", "test"] | None = None,
    include_seen: bool = False,
    conf: Confidence = DEFAULT_CONF,
    imgsz: ImageSize | None = None,
    looks: Literal[1, 2] | None = None,
    out: StrPath | None = None,
    device: str | None = None,
    log: Log = print,
) -> Evaluation:
    """Score models, or folders of predictions, on one split of a dataset or on any source.

    Several are scored on the same paintings, and each is compared with the first. Paintings that any of the models
    was trained on are left out, unless `include_seen`.
    """
    if predictions and (weights or refine):
        raise UsageError("give a model or --predictions, not both")
    source, names = Path(dataset), _listed(predictions or weights)
    if len(set(map(str, names))) < len(names):
        raise UsageError("one model is named twice; name each once")
    with reading(source):
        if predictions:
            folders = {str(name): existing(name) for name in names}
            labelled = _read(source, split, default_schema())
            return _score_each(folders, labelled, conf, optional_path(out))
        models, seen = _load(names, refine, device, imgsz, looks, log)
        labelled = _read(source, split, next(iter(models.values())).schema)
        for name, model in models.items():
            require_schema(labelled.schema, model.schema, name)
        fresh = unseen(labelled.samples, seen, labelled.fingerprints)
        if not fresh and not include_seen:
            raise ThangkaError(
                f"{_subject(models)} has seen all {counted(len(labelled.samples), 'image')} in training; "
                "score it on other paintings, or add --include-seen"
            )
        scored = labelled if include_seen else replace(labelled, samples=fresh)
        result = _score_each(models, scored, conf, optional_path(out))
    fresh_paths = {sample.path for sample in fresh}
    seen_paths = [sample.path for sample in labelled.samples if sample.path not in fresh_paths]
    return replace(result, seen=seen_paths, seen_included=include_seen, seen_known=seen.complete)


def _listed(names: StrPath | Sequence[StrPath] | None) -> list[StrPath]:
    if not names:
        return []
    return [names] if isinstance(names, str | os.PathLike) else list(names)


def _subject(models: Sized) -> str:
    return "one model or another" if len(models) > 1 else "the model"


def _load(
    names: list[StrPath], refine: StrPath | None, device: str | None, imgsz: int | None, looks: int | None, log: Log
) -> tuple[dict[str, Predictor | Refiner], Seen]:
    """The models by name, and all that they have seen."""
    models, seen = {}, Seen()
    for name in names or [weights_named(None)]:
        path = weights_named(name)
        stages = path, refiner_named(refine)
        log(f"Scoring {describe_models(*stages)}.")
        models[str(name)] = load_model(path, device, imgsz, refine, looks)
        seen |= seen_by(*stages)
    if not seen.complete:
        log(unknown_notice(_subject(models)))
    return models, seen


def _score_each(
    sources: Mapping[str, Predictor | Refiner | Path], labelled: _Labelled, conf: float, out: Path | None
) -> Evaluation:
    models, estimates, pages = {}, {}, []
    for number, (name, source) in enumerate(sources.items(), 1):
        pictures = out / str(number) if out and len(sources) > 1 else out
        scores, estimates[name] = evaluate_samples(labelled.samples, labelled.schema, source, conf, pictures)
        models[name] = {"split": labelled.name} | scores
        pages += [pictures / PAGE] if pictures else []
    first, *others = sources
    return Evaluation(
        scores=models[first],
        models=models,
        differences={name: (estimates[name] - estimates[first]).as_dict() for name in others},
        left_out=labelled.left_out,
        findings=labelled.findings,
        dataset_hash=labelled.dataset_hash,
        pages=pages,
    )


def _read(source: Path, split: str | None, schema: Schema) -> _Labelled:
    """A dataset has a schema of its own."""
    if is_dataset(source) or not source.exists():
        split = split or "val"
        schema, samples = load_split(source, split)
        if not samples:
            raise ThangkaError(f"{source} has no {split} images; name another --split")
        return _Labelled(split, schema, samples, stored_fingerprints(source), dataset_hash=content_hash(source))
    found = read_sources([source], schema)
    if not found.samples:
        reasons = [*summarise(found.findings), *left_out_lines(found.left_out)]
        raise ThangkaError("\n".join([f"{source} has no labelled painting to score; name another source", *reasons]))
    chosen = [sample for sample in found.samples if split in (None, sample.split)]
    if not chosen:
        raise ThangkaError(f"{source} states no {split} split; leave out --split to score all of it")
    return _Labelled(split or "source", schema, chosen, left_out=found.left_out, findings=found.findings)
