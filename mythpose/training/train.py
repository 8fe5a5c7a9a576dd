"""`train`: setting up a run, afresh or from a checkpoint, and summing it up."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from mythpose.evaluation.unseen import fingerprints_of, unknown_notice, unseen
from mythpose.training.distributed import process_group
from mythpose.training.first_weights import describe_start, first_network, usable_init
from mythpose.training.learner import Learner
from mythpose.training.loop import Log, Loop
from mythpose.training.origin import Origin, hash_splits, name_of_init, path_from
from mythpose.training.promotion import promote
from mythpose.training.result import TrainResult
from mythpose.training.resuming import check_resumable, dataset_to_resume, load_resumed
from mythpose.training.run_log import RunLog, format_scores
from mythpose.training.settings import TrainSettings, resolved
from mythpose.weights.choice import BEST, DEFAULT_RUN, LAST, REFINER_RUN, default_weights
from mythpose.weights.seen import Seen, load_seen
from thangka_data.augment.recipe import Recipe
from thangka_data.core.schema import Schema, default_schema
from thangka_data.dataset.content_hash import content_hash
from thangka_data.dataset.folder import Sample, load_dataset, require_schema
from thangka_data.dataset.lock import reading
from thangka_data.dataset.stored_fingerprints import stored_fingerprints
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import AUGMENTED
from thangka_data.utils.files import short_hash
from thangka_data.utils.report import counted
from thangka_data.utils.runs import run_folder
from thangka_torch.devices import seeded


@dataclass(frozen=True)
class Fold:
    """What a study trains one of its runs on, in place of the dataset's splits."""

    schema: Schema
    samples: list[Sample]
    dataset_hash: str
    runs_at_once: int = 1  # they share the cores

    def splits(self) -> dict[str, list[Sample]]:
        return {"train": self.samples, "val": [], AUGMENTED: []}


def train(
    dataset: Path | None,
    out: Path | None,
    settings: TrainSettings,
    recipe: Recipe,
    device: torch.device,
    init: Path | None = None,
    resume: bool = False,
    include_seen: bool = False,
    log: Log = print,
    fold: Fold | None = None,
) -> TrainResult:
    """To `resume`, `out` names the run. A run on a `fold` is not validated, and never becomes the default model."""
    default_weights()  # a damaged run in runs/ is refused now, rather than after hours
    default_folder = REFINER_RUN if settings.on_crops else DEFAULT_RUN
    recipe, findings = recipe.prepared()
    with process_group(device) as world, ExitStack() as held:
        held.enter_context(seeded(settings.seed, world.device))
        writes = world.rank == 0
        log = log if writes else lambda _: None
        folder = out or default_folder
        if resume:
            folder = held.enter_context(run_folder(out, default_folder, LAST, resume)) if writes else folder
            model, settings, stored = load_resumed(folder, settings)
            dataset = dataset_to_resume(folder, stored, dataset, log)
        dataset = dataset or Path("dataset")
        held.enter_context(reading(dataset, training=True))
        schema, splits = (fold.schema, fold.splits()) if fold else load_dataset(dataset)
        samples = _training_samples(dataset, splits["train"], splits.pop(AUGMENTED), settings)
        if resume:
            require_schema(schema, model.schema, folder / LAST)
            inherited = load_seen(folder / LAST, stored.get("seen"))
        else:
            folder = held.enter_context(run_folder(out, default_folder, LAST, resume)) if writes else folder
            init = _announced_init(init, schema, settings, log)
            model, settings, inherited = first_network(init, settings, schema)
            if "robe" in settings.effects and not (settings.literal or schema.same_layout(default_schema())):
                settings, recipe = replace(settings, effects=()), replace(recipe, robe=None)  # they may not be people
        settings = resolved(settings, world.device, len(samples))
        recipe = replace(recipe, classic=settings.classic)
        origin = Origin(
            path_from(folder, dataset),
            hash_splits(splits),
            name_of_init(folder, init),
            short_hash(repr(recipe.transforms)),
            dataset_hash=fold.dataset_hash if fold else content_hash(dataset),
        )
        run = RunLog(folder, settings, recipe.names(), origin)
        learner = Learner(model, settings, world.device, [sample.annotation for sample in samples])
        if resume:
            run.origin = check_resumable(run, dataset, stored["training"])
            run.history = stored["training"]["history"]
            learner.restore(stored["state"])
        fingerprints = stored_fingerprints(dataset) if writes else {}
        if writes:
            _separate_seen(run, splits, inherited, fingerprints, not (resume or include_seen or fold), log)
        if run.validation and init and not resume:
            run.add_start(learner, inherited)
            log(f"Before training{format_scores(run.history[0], lead=': val ')}")
        loop = Loop(learner, run, samples, recipe, world, log, fold.runs_at_once if fold else 1)
        loop.run()
        if not writes:
            return TrainResult(None, dataset)
        is_default, comparison = False, None
        if not fold:
            if loop.budget.interrupted:
                log("Stopped. Add --resume to continue.")
            is_default, comparison = promote(run, model.schema, splits["train"], fingerprints, str(world.device))
    return TrainResult(
        weights=folder / BEST,
        dataset=dataset,
        dataset_hash=run.origin.dataset_hash,
        init=run.origin.init,
        interrupted=loop.budget.interrupted,
        history=run.history,
        best=run.best(),
        seen_in_val=list(run.origin.seen_in_val),
        is_default=is_default,
        default=None if settings.on_crops else default_weights(),
        comparison=comparison,
        findings=findings,
    )


def _training_samples(
    dataset: Path, originals: list[Sample], augmented: list[Sample], settings: TrainSettings
) -> list[Sample]:
    if not originals:
        raise ThangkaError(f"{dataset} has no training images; move some to train in splits.csv, and convert again")
    samples = [sample for sample in originals + augmented if len(sample.annotation) or not settings.on_crops]
    if not samples:
        raise ThangkaError(f"{dataset} has no limbs to crop in its training images; label some")
    return samples


def _announced_init(init: Path | None, schema: Schema, settings: TrainSettings, log: Log) -> Path | None:
    usable = usable_init(init, schema)
    reason = "" if usable == init else ": the starter has another schema"
    log(f"Starting from {describe_start(usable, settings)}{reason}.")
    return usable


def _separate_seen(
    run: RunLog,
    splits: Mapping[str, list[Sample]],
    inherited: Seen,
    fingerprints: Mapping[str, bytes],
    search: bool,
    log: Log,
) -> None:
    """Note what the run will have seen, and keep that out of its validation."""
    training, validation = splits["train"], splits["val"]
    run.seen = inherited | Seen(tuple(fingerprints_of(training, fingerprints)))
    if search:
        # Where `convert` had the fingerprints, it has kept duplicates of training images out of val already.
        separated = all(sample.path.name in fingerprints for sample in training + validation)
        fresh = {sample.path for sample in unseen(validation, inherited if separated else run.seen, fingerprints)}
        seen_in_val = [sample.path.name for sample in validation if sample.path not in fresh]
        run.origin = replace(run.origin, seen_in_val=seen_in_val)
    left_out = set(run.origin.seen_in_val)
    run.validation = [sample for sample in validation if sample.path.name not in left_out]
    if left_out:
        log(
            f"Validation leaves out {len(left_out):,} of {counted(len(validation), 'image')}, which the model has "
            "seen in training; --include-seen admits them."
        )
    if run.validation and not inherited.complete:
        log(unknown_notice("the model"))
