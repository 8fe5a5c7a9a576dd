"""`train`: setting up a run, afresh or from a checkpoint."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from mythpose.inference.engines import BEST, DEFAULT_RUN, LAST, REFINER_RUN, STARTER, STARTER_REFINER
from mythpose.models.checkpoints import load_checkpoint
from mythpose.models.families import Network, build
from mythpose.training.distributed import joined
from mythpose.training.learner import Learner
from mythpose.training.loop import Loop, Say
from mythpose.training.record import Record, format_scores
from mythpose.training.settings import TrainSettings, resolved
from thangka_data.augment.recipe import Recipe
from thangka_data.core.schema import Schema, default_schema
from thangka_data.dataset.folder import load_augmented, load_split, require_schema
from thangka_data.errors import Finding, ThangkaError
from thangka_data.utils.runs import resumed_run, run_folder


def train(
    dataset: Path,
    out: Path | None,
    settings: TrainSettings,
    recipe: Recipe,
    device: torch.device,
    init: Path | None = None,
    resume: bool = False,
    say: Say = print,
) -> list[Finding]:
    """Returns the textures that could not be read."""
    schema, samples = load_split(dataset, "train")
    if not samples:
        raise ThangkaError(f"{dataset} has no training images; move some to train in splits.csv, and convert again")
    samples += load_augmented(dataset)
    recipe, findings = recipe.prepared()
    place = out, REFINER_RUN if settings.on_crops else DEFAULT_RUN, LAST
    with joined(device) as team, ExitStack() as held:
        if team.rank == 0:
            folder = held.enter_context(run_folder(*place, resume))
        else:  # it writes nothing
            folder = resumed_run(*place) if resume else place[1]
        say = say if team.rank == 0 else lambda _: None
        if init in (STARTER, STARTER_REFINER) and not resume:
            init = init if schema.same_layout(default_schema()) else None
            say("Starting from the starter weights." if init else "Starting afresh: the starter has another schema.")
        model, settings, stored = _start(folder / LAST if resume else init, settings, schema, resume)
        if settings.on_crops and not (samples := [sample for sample in samples if len(sample.annotation)]):
            raise ThangkaError(f"{dataset} has no limbs to crop in its training images; label some")
        settings = resolved(settings, device.type, len(samples))
        recipe = replace(recipe, classic=settings.classic)
        record = Record(folder, settings, recipe.names(), load_split(dataset, "val")[1])
        learner = Learner(model, settings, team.device, [sample.annotation for sample in samples])
        if resume:
            if stored["training"]["effects"] != record.effects:
                flags = " ".join(f"--{name}" for name in stored["training"]["effects"] if name != "classic")
                raise ThangkaError(
                    f"{folder} was trained with {flags or 'no painted effects'}; resume it with the same"
                )
            learner.restore(stored["state"])
            record.history = stored["training"]["history"]
        Loop(learner, record, samples, recipe, team, say).run()
    if record.history:
        best = record.best()
        scores = format_scores(best) or " (nothing was validated, so it is the latest)"
        say(f"Wrote {folder / BEST}, from epoch {best['epoch']:.0f}{scores}.")
    return findings


def _start(
    source: Path | None, settings: TrainSettings, schema: Schema, resume: bool
) -> tuple[Network, TrainSettings, dict[str, Any]]:
    torch.manual_seed(settings.seed)
    if source is None:
        return build(settings.architecture, schema, pretrained=True), settings, {}
    model, stored = load_checkpoint(source)
    require_schema(schema, model.schema, source)
    if not resume:
        if type(model.architecture) is not type(settings.architecture):
            advice = "leave out" if settings.on_crops else "add"
            raise ThangkaError(f"{source} is another kind of model; {advice} --model hrnet-msfa")
        imgsz = settings.imgsz or stored["imgsz"]  # what it knows, it knows at its own size
        return model, replace(settings, architecture=model.architecture, imgsz=imgsz, fine_tuning=True), stored
    if "state" not in stored:
        raise ThangkaError(f"{source} holds only weights, so it cannot be resumed; give it as --init")
    earlier = TrainSettings.restored(stored["training"]["settings"])
    if settings.epochs or settings.minutes:
        earlier = replace(earlier, epochs=settings.epochs, minutes=settings.minutes)
    return model, earlier, stored
