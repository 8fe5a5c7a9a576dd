"""The training run."""

import math
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import torch

from mythpose.checkpoints import load_checkpoint
from mythpose.network.model import MythPose
from mythpose.predictor import BEST, DEFAULT_RUN, LAST, STARTER
from mythpose.training.batches import Batches, Targets
from mythpose.training.learner import Learner
from mythpose.training.losses import WEIGHTS
from mythpose.training.record import Record
from mythpose.training.settings import TrainSettings, resolved
from mythpose.training.team import Team, joined
from thangka_data.augment.recipe import Recipe
from thangka_data.dataset.folder import Sample, load_split, require_schema
from thangka_data.dataset.layout import AUGMENTED
from thangka_data.errors import Finding, ThangkaError
from thangka_data.parallel import core_count
from thangka_data.runs import run_folder
from thangka_data.schema import Schema, default_schema
from thangka_data.stopping import Budget, spoken_duration

_VALIDATIONS, _LEAST_STEPS_BETWEEN = 10, 40
_SECONDS_BETWEEN_SAVES, _SECONDS_BETWEEN_PICTURES = 120, 300
_TIMED_STEPS = (2, 8)  # the first ones compile and warm up
Say = Callable[[str], None]


def train(
    dataset: Path,
    out: Path | None,
    settings: TrainSettings,
    recipe: Recipe,
    device: torch.device,
    init: Path | None = None,
    resume: bool = False,
    say: Say = print,
) -> tuple[Path, list[Finding]]:
    """Returns the run's folder, and the textures that could not be read."""
    schema, samples = load_split(dataset, "train")
    if not samples:
        raise ThangkaError(f"{dataset} has no training images; move some to train in splits.csv, and convert again")
    samples += load_split(dataset, AUGMENTED)[1]
    recipe, findings = recipe.prepared()
    folder = run_folder(out, DEFAULT_RUN, LAST, resume)
    with joined(device) as team:
        say = say if team.rank == 0 else lambda _: None
        if init == STARTER and not resume:
            init = STARTER if schema.same_layout(default_schema()) else None
            say("Starting from the starter weights." if init else "Starting afresh: the starter has another schema.")
        model, settings, stored = _start(folder / LAST if resume else init, settings, schema, resume)
        settings = resolved(settings, device.type, len(samples))
        recipe = replace(recipe, classic=settings.classic)
        record = Record(folder, settings, recipe.names(), load_split(dataset, "val")[1])
        learner = Learner(model, settings, team.device)
        if resume:
            if stored["training"]["effects"] != record.effects:
                flags = " ".join(f"--{name}" for name in stored["training"]["effects"] if name != "classic")
                raise ThangkaError(
                    f"{folder} was trained with {flags or 'no painted effects'}; resume it with the same"
                )
            learner.restore(stored["state"])
            record.history = stored["training"]["history"]
        if team.rank == 0:
            folder.mkdir(parents=True, exist_ok=True)
        _loop(learner, record, samples, recipe, team, say)
    if record.history:
        best = record.best()
        scores = f": {_scores(best)} on val" if "box_map" in best else " (nothing was validated, so it is the latest)"
        say(f"Wrote {folder / BEST}, from epoch {best['epoch']:.0f}{scores}.")
    return folder, findings


def _start(
    source: Path | None, settings: TrainSettings, schema: Schema, resume: bool
) -> tuple[MythPose, TrainSettings, dict[str, Any]]:
    torch.manual_seed(settings.seed)
    if source is None:
        return MythPose(settings.architecture, schema, pretrained=True), settings, {}
    model, stored = load_checkpoint(source)
    require_schema(schema, model.schema, source)
    if not resume:
        return model, replace(settings, architecture=model.architecture, fine_tuning=True), stored
    earlier = TrainSettings.restored(stored["training"]["settings"])
    if settings.epochs or settings.minutes:
        earlier = replace(earlier, epochs=settings.epochs, minutes=settings.minutes)
    return model, earlier, stored


def _start_worker(_number: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _stream(
    batches: Batches, first: int, team: Team, workers: int, scale: Callable[[], float]
) -> Iterator[tuple[torch.Tensor, Targets]]:
    cv2.setNumThreads(0)  # the images are small, and torch needs the cores
    keys = ((number, scale()) for number in count(first * team.size + team.rank, team.size))
    pinned = team.device.type == "cuda"
    for batch in torch.utils.data.DataLoader(
        batches, None, sampler=keys, num_workers=workers, pin_memory=pinned, worker_init_fn=_start_worker
    ):
        if isinstance(batch, ThangkaError):
            raise batch
        yield batch


def _scores(row: dict[str, float]) -> str:
    return "box mAP@0.5 {box_map50:.1f}, pose mAP@0.5 {pose_map50:.1f}, PCK {pck:.1f}, OKS {oks:.1f}".format(**row)


def _loop(learner: Learner, record: Record, samples: list[Sample], recipe: Recipe, team: Team, say: Say) -> None:
    settings, latest = record.settings, record.history[-1] if record.history else {"step": 0, "seconds": 0.0}
    workers = 0 if team.device.type == "cpu" else min(12, core_count() // team.size)
    batches = Batches(samples, learner.model.schema, recipe, settings.imgsz, settings.batch, settings.seed, workers)
    steps_an_epoch = len(samples) / (settings.batch * team.size)
    steps = math.ceil(settings.epochs * steps_an_epoch) if settings.epochs else None
    length = [f"{settings.epochs} epochs"] * bool(steps) + [f"{settings.minutes} minutes"] * bool(settings.minutes)
    say(
        f"Training on {team.device}{f' and {team.size - 1} more' * (team.size > 1)}: {len(samples):,} images at "
        f"{'×'.join(map(str, batches.canvas_wh))} px, batch {settings.batch}, {' or '.join(length)}. "
        "Ctrl-C saves and stops."
    )
    first = step = validated_step = int(latest["step"])
    losses, stream = [], _stream(batches, first, team, workers, lambda: settings.scale_at(share))
    with Budget(steps, settings.minutes, latest["seconds"]) as budget:
        saved_at = drawn_at = budget.seconds
        share = validated_share = team.highest(budget.share_used(step))[0]
        finished = share >= 1
        while not finished:
            losses.append(learner.update(*next(stream), step, share))
            step += 1
            if step - first == _TIMED_STEPS[0]:
                timed_from = time.monotonic()
            elif step - first == _TIMED_STEPS[1]:
                pace = (time.monotonic() - timed_from) / (_TIMED_STEPS[1] - _TIMED_STEPS[0])
                pace *= settings.mean_cost(share)
                left = min(pace * ((steps or math.inf) - step), 60 * (settings.minutes or math.inf) - budget.seconds)
                say(f"It will take about {spoken_duration(max(0, left))}.")
            share, stop, seconds = team.highest(budget.share_used(step), budget.interrupted, budget.seconds)
            finished = bool(stop) or share >= 1
            due = share - validated_share >= 1 / _VALIDATIONS and step - validated_step >= _LEAST_STEPS_BETWEEN
            validate = due or share >= 1
            if not (validate or finished or seconds - saved_at > _SECONDS_BETWEEN_SAVES):
                continue
            means = dict(zip(WEIGHTS, torch.stack(losses).mean(0).tolist()))
            if team.highest(not math.isfinite(sum(means.values())))[0]:
                raise ThangkaError(
                    f"the loss is no longer finite by step {step}; try another --seed or a larger --batch"
                )
            losses, saved_at = [], seconds
            if validate:
                validated_share, validated_step = share, step
            if team.rank == 0:
                row = {"step": step, "epoch": step / steps_an_epoch, "seconds": seconds}
                record.add(learner, row | {f"{name}_loss": mean for name, mean in means.items()}, validate)
                scores = f"; val {_scores(record.history[-1])}" if "box_map" in record.history[-1] else ""
                say(f"{share:4.0%}  {spoken_duration(seconds)}: loss {sum(means.values()):.2f}{scores}")
            if team.highest(record.validations_since_best() >= (settings.patience or math.inf))[0]:
                say(f"Stopping early: no better score in {settings.patience} validations.")
                finished = True
            if team.rank == 0 and (finished or seconds - drawn_at > _SECONDS_BETWEEN_PICTURES):
                record.draw(learner, samples)
                drawn_at = seconds
    if budget.interrupted:
        say("Stopped. Add --resume to continue.")
