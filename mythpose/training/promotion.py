"""Deciding whether a run that has ended becomes the model that is used when none is named."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mythpose.evaluation.evaluate import score_samples
from mythpose.evaluation.metrics import Pool
from mythpose.evaluation.unseen import seen_by, unseen
from mythpose.predictor import Predictor
from mythpose.training.run_log import RunLog, fitness
from mythpose.weights.choice import BEST, default_weights, describe_models, make_default, run_summaries
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.errors import ThangkaError
from thangka_data.utils.report import counted

_MOST_IMAGES = 128  # both models see the same ones, so a few tell them apart


@dataclass(frozen=True)
class Comparison:
    """Box mAP plus pose mAP, of the run and of the model that was the default, each as `predict` would run it."""

    rival: Path
    images: int
    split: str  # train, if no val image is new to both
    fitness: float
    rival_fitness: float

    def __str__(self) -> str:
        return (
            f"On {counted(self.images, f'{self.split} image')}, box plus pose mAP is {self.fitness:.1f}, against "
            f"{self.rival_fitness:.1f} for {describe_models(self.rival)}."
        )


def promote(
    run: RunLog, schema: Schema, training: list[Sample], stored: Mapping[str, bytes], device: str
) -> tuple[bool, Comparison | None]:
    """Whether the run is now the default; and its comparison with the last one, where that could be scored."""
    if run.settings.on_crops or run.folder.resolve() not in [folder.resolve() for folder in run_summaries()]:
        return False, None
    weights, rival = run.folder / BEST, default_weights()
    if rival.resolve() == weights.resolve():
        return True, None
    if run.best()["step"] == 0 and run.origin.began_from(run.folder, rival):
        return False, None
    comparison = _compare(run, schema, rival, training, stored, device)
    better = comparison is None or comparison.fitness > comparison.rival_fitness
    if better:
        make_default(run.folder)
    return better, comparison


def _compare(
    run: RunLog,
    schema: Schema,
    rival: Path,
    training: list[Sample],
    stored: Mapping[str, bytes],
    device: str,
) -> Comparison | None:
    """None if the rival is of no use on this dataset."""
    try:
        rival_model = Predictor.load(rival, device)
    except ThangkaError:
        return None
    if not schema.same_layout(rival_model.schema):
        return None
    held_out = unseen(run.validation, seen_by(rival), stored)
    # Training images flatter the run, but one that loses even there is surely worse.
    samples = held_out or training
    samples = samples[:: -(-len(samples) // _MOST_IMAGES)]
    split = "val" if held_out else "train"
    already_scored = bool(held_out) and len(samples) == len(run.validation) and "pose_map" in run.best()
    own = fitness(run.best()) if already_scored else _fitness_of(Predictor.load(run.folder / BEST, device), samples)
    return Comparison(rival, len(samples), split, own, _fitness_of(rival_model, samples))


def _fitness_of(model: Predictor, samples: list[Sample]) -> float:
    _, images = score_samples(model, samples, model.schema, in_process=model.engine.backend == "cpu")
    return fitness(Pool(images, model.schema).overall())
