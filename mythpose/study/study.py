"""`study`: training every arm on every fold with every seed, and comparing the arms."""

from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import torch

from mythpose.evaluation.bootstrap import estimate, values_of_pool
from mythpose.evaluation.evaluate import needs_found_boxes
from mythpose.evaluation.metrics import ImageScore, Pool, score_image
from mythpose.evaluation.unseen import seen_by, unknown_notice
from mythpose.models.checkpoints import read_checkpoint
from mythpose.study.design import StudyDesign
from mythpose.study.folds import Split, make_folds
from mythpose.study.results import Study, write_results
from mythpose.study.room import runs_at_once
from mythpose.study.runs import Arm, Run
from mythpose.training.first_weights import describe_start, usable_init
from mythpose.training.loop import Log
from mythpose.training.settings import TrainSettings, resolved
from mythpose.training.train import Fold
from thangka_data.core.schema import Schema
from thangka_data.dataset.content_hash import content_hash
from thangka_data.dataset.folder import Sample, load_dataset
from thangka_data.dataset.lock import reading
from thangka_data.errors import ThangkaError
from thangka_data.utils.files import exclusive
from thangka_data.utils.parallel import parallel_map
from thangka_data.utils.report import counted, printable

_STOPPED = "the study was stopped; give the same command to go on"


def run_study(
    design: StudyDesign, arms: list[Arm], dataset: Path, out: Path, device: torch.device, at_once: int | None, log: Log
) -> Study:
    """Finished runs in `out` are reused, and stopped ones go on."""
    _require_equal_start(arms)
    with reading(dataset, training=True):
        schema, splits = load_dataset(dataset)
        arms = [replace(arm, init=usable_init(arm.init, schema)) for arm in arms]
        seen = seen_by(arms[0].init)
        if not seen.complete:
            log(unknown_notice(arms[0].init))
        folds = make_folds(dataset, schema, splits, design, seen)
        _require_known_scores(design, folds[0].scored[0], schema)
        images = len(folds[0].training)
        shared = _shared_settings(arms, device, images)
        dataset_hash = content_hash(dataset)
        runs = [
            Run(
                arm,
                number,
                Fold(schema, fold.training, dataset_hash),
                fold.scored,
                replace(arm.settings, imgsz=shared.imgsz, batch=shared.batch, epochs=shared.epochs, seed=seed),
                dataset,
                out,
                device,
            )
            for seed, (number, fold), arm in product(
                range(shared.seed, shared.seed + design.seeds), enumerate(folds, 1), arms
            )
        ]
        method = _describe(arms, folds, design, shared, dataset_hash)
        log(method)
        out.mkdir(parents=True, exist_ok=True)
        with exclusive(out / ".lock", f"{out}: another study is running in it; name another --out"):
            _finish_all(runs, at_once or runs_at_once(shared, device, images), log)
            result = _compare(runs, design, method, schema)
            write_results(result)
    return result


def _require_equal_start(arms: list[Arm]) -> None:
    first = arms[0]
    for arm in arms:
        if arm.settings.on_crops != first.settings.on_crops:
            raise ThangkaError(f"{arm.name!r} and {first.name!r} are different kinds of model; study them apart")
        if arm.init != first.init or (arm.init and _changed_layers(arm) != _changed_layers(first)):
            raise ThangkaError(
                f"{arm.name!r} and {first.name!r} are different networks, and no checkpoint is an equal start for "
                "both; give --init none"
            )


def _changed_layers(arm: Arm) -> dict[str, object]:
    return {name: value for name, value in arm.settings.changes.items() if name != "closeups"}


def _require_known_scores(design: StudyDesign, sample: Sample, schema: Schema) -> None:
    names = values_of_pool(Pool([score_image(sample.annotation, sample.annotation, schema)], schema))
    if unknown := [name for name in design.scores if name not in names]:
        raise ThangkaError(f"there is no score {unknown[0]!r}; choose among {', '.join(names)}")


def _shared_settings(arms: list[Arm], device: torch.device, images: int) -> TrainSettings:
    """What `train` would pick for the arm that affords the smallest batch."""
    init, every = arms[0].init, [arm.settings for arm in arms]
    if init:
        imgsz = every[0].imgsz or read_checkpoint(init)["imgsz"]
        every = [replace(settings, imgsz=imgsz, fine_tuning=True) for settings in every]
    return min((resolved(settings, device, images) for settings in every), key=lambda settings: settings.batch)


def _describe(
    arms: list[Arm], folds: list[Split], design: StudyDesign, shared: TrainSettings, dataset_hash: str
) -> str:
    sizes = sorted({len(fold.training) for fold in folds})
    trained = f"{sizes[0]:,} to " * (len(sizes) > 1) + counted(sizes[-1], "image")
    start = " or ".join(dict.fromkeys(describe_start(arm.init, arm.settings) for arm in arms))
    return (
        f"{counted(len(arms), 'arm')} × {counted(len(folds), 'fold')} × {counted(design.seeds, 'seed')} on dataset "
        f"{dataset_hash}. Each run starts from {start}, and trains on {trained} for "
        f"{counted(shared.epochs or 0, 'epoch')} at {shared.imgsz} px, batch {shared.batch}. "
        f"Each arm is scored on {counted(sum(len(fold.scored) for fold in folds), 'image')}."
    )


def _finish_all(runs: list[Run], most_at_once: int, log: Log) -> None:
    """Runs are equally long, so they go in waves, and Ctrl-C finds none waiting to start."""
    pending = [run for run in runs if not run.is_finished()]
    done = len(runs) - len(pending)
    if done:
        log(f"Reusing {counted(done, 'finished run')}.")
    for start in range(0, len(pending), most_at_once):
        wave = pending[start : start + most_at_once]
        wave = [replace(run, fold=replace(run.fold, runs_at_once=len(wave))) for run in wave]
        for number, run in enumerate(wave, done + start + 1):
            log(printable(f"Run {number} of {len(runs)}: {run}."))
        finish = partial(Run.finish, log=log if len(wave) == 1 else _silent)
        on_gpu = wave[0].device.type != "cpu"
        if not all(list(parallel_map(finish, wave, "Training", workers=len(wave), chunk=1, spawn=on_gpu))):
            raise ThangkaError(_STOPPED)


def _silent(_line: str) -> None:
    pass


def _compare(runs: list[Run], design: StudyDesign, method: str, schema: Schema) -> Study:
    estimates, rows = {}, []
    for name in design.options_by_arm():
        by_seed: dict[int, list[ImageScore]] = {}
        for run in (run for run in runs if run.arm.name == name):
            images, last = run.outcome()
            by_seed.setdefault(run.settings.seed, []).extend(images)
            row = {"arm": name, "fold": run.fold_number, "seed": run.settings.seed, "steps": last["step"]}
            row |= {"seconds": last["seconds"], "trained": len(run.fold.samples), "scored": len(images)}
            values = values_of_pool(Pool(images, schema))
            rows.append(row | {score: value for score, value in values.items() if not _is_unearned(run, score)})
        estimates[name] = estimate(list(by_seed.values()), schema).without(partial(_is_unearned, runs[0]))
    first, *others = estimates
    return Study(
        out=runs[0].out,
        method=method,
        dataset_hash=runs[0].fold.dataset_hash,
        seeds=design.seeds,
        columns=design.scores,
        scores={name: own.as_dict() for name, own in estimates.items()},
        differences={name: (estimates[name] - estimates[first]).as_dict() for name in others},
        runs=rows,
        folds={sample.path.name: run.fold_number for run in runs for sample in run.scored},
    )


def _is_unearned(run: Run, score: str) -> bool:
    return run.settings.on_crops and needs_found_boxes(score)
