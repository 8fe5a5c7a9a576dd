"""One run of a study: training it, or going on with it, and keeping its predictions."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import torch

from mythpose.evaluation.evaluate import score_samples
from mythpose.evaluation.metrics import ImageScore, score_image
from mythpose.predictor import load_model
from mythpose.training.loop import Log
from mythpose.training.settings import TrainSettings
from mythpose.training.train import Fold, train
from mythpose.weights.choice import BEST, LAST, SUMMARY
from mythpose.weights.seen import digest_of
from thangka_data.augment.recipe import Recipe
from thangka_data.core.annotation import Annotation
from thangka_data.dataset.folder import Sample
from thangka_data.errors import ThangkaError
from thangka_data.utils.files import read_json, short_hash, write_atomically
from thangka_data.utils.state_files import load_state, save_state

_TERMS, _PREDICTIONS = "terms.json", "predictions.safetensors"
_KIND, _VERSION = "study's predictions", 1
_ARRAYS = ("boxes_xyxy", "classes", "keypoints", "figures", "scores")


@dataclass(frozen=True)
class Arm:
    name: str
    settings: TrainSettings
    recipe: Recipe  # prepared
    init: Path | None
    options: dict[str, Any]  # of `train`, where they are not its defaults and name no file

    def folder_name(self) -> str:
        """The hash tells apart names that differ only in case or punctuation."""
        words = re.sub(r"[^a-z0-9]+", "-", self.name.lower())[:40]
        return f"{words}-{short_hash(self.name)[:6]}".lstrip("-")


@dataclass(frozen=True)
class Run:
    arm: Arm
    fold_number: int
    fold: Fold
    scored: list[Sample]
    settings: TrainSettings  # the arm's, with this run's seed and the study's size, batch and length
    dataset: Path
    out: Path  # of the study
    device: torch.device

    @property
    def folder(self) -> Path:
        return self.out / "runs" / self.arm.folder_name() / f"fold-{self.fold_number}-seed-{self.settings.seed}"

    def __str__(self) -> str:
        return f"{self.arm.name}, fold {self.fold_number}, seed {self.settings.seed}"

    def terms(self) -> dict[str, Any]:
        """All that its result depends on. Files count by their contents, so that a study can move."""
        recipe, init = self.arm.recipe, self.arm.init
        terms = {
            "version": _VERSION,
            "options": self.arm.options,
            "size, batch or length": [self.settings.imgsz, self.settings.batch, self.settings.epochs],
            "effects": [recipe.names(), recipe.textures, recipe.generator, short_hash(repr(recipe.transforms))],
            "first weights": digest_of(init) if init else None,
            "dataset": self.fold.dataset_hash,
            "folds": short_hash("\n".join(sample.path.name for sample in self.fold.samples)),
        }
        return orjson.loads(orjson.dumps(terms))  # as they are read back

    def is_finished(self) -> bool:
        """It refuses what an earlier study left here on other terms."""
        if not any((self.folder / name).exists() for name in (LAST, _PREDICTIONS)):
            return False
        try:
            earlier = read_json(self.folder / _TERMS)
        except ThangkaError as cause:
            raise ThangkaError(f"{self.folder / _TERMS}: {cause}") from None
        for name, value in self.terms().items():
            if not isinstance(earlier, dict) or earlier.get(name) != value:
                raise ThangkaError(
                    f"{self.folder} differs from this study in its {name}; give the same again, or another --out"
                )
        predicted = self._stored()["predictions"] if (self.folder / _PREDICTIONS).exists() else {}
        return all(sample.path.name in predicted for sample in self.scored)

    def finish(self, log: Log) -> bool:
        """False if it was stopped by Ctrl-C."""
        if not (self.folder / _PREDICTIONS).exists() and not self._train(log):
            return False
        model = load_model(self.folder / BEST, str(self.device))  # the last, as nothing is validated
        in_process = self.device.type == "cpu" or self.fold.runs_at_once > 1
        found, _ = score_samples(model, self.scored, self.fold.schema, in_process=in_process)
        predictions = {sample.path.name: _packed(limbs) for sample, limbs in zip(self.scored, found)}
        last = read_json(self.folder / SUMMARY)["history"][-1]
        save_state(self.folder / _PREDICTIONS, _KIND, _VERSION, {"predictions": predictions, "last": last})
        (self.folder / LAST).unlink(missing_ok=True)  # most of the run's size, and now of no use
        return True

    def _train(self, log: Log) -> bool:
        arm, folder = self.arm, self.folder
        write_atomically(folder / _TERMS, orjson.dumps(self.terms(), option=orjson.OPT_INDENT_2))
        resume = (folder / LAST).exists()
        if not resume:
            (folder / BEST).unlink(missing_ok=True)  # of a run that was killed between its first two files
        result = train(
            self.dataset, folder, self.settings, arm.recipe, self.device, arm.init, resume, log=log, fold=self.fold
        )
        return not result.interrupted

    def _stored(self) -> dict[str, Any]:
        return load_state(self.folder / _PREDICTIONS, _KIND, _VERSION)

    def outcome(self) -> tuple[list[ImageScore], dict[str, float]]:
        """The score of each painting, and the last row of the run's log."""
        stored, schema = self._stored(), self.fold.schema
        found = [_unpacked(stored["predictions"][sample.path.name], sample) for sample in self.scored]
        return [score_image(own.annotation, limbs, schema) for own, limbs in zip(self.scored, found)], stored["last"]


def _packed(found: Annotation) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(values) for name in _ARRAYS if (values := getattr(found, name)) is not None}


def _unpacked(packed: dict[str, torch.Tensor], sample: Sample) -> Annotation:
    arrays: dict[str, Any] = {name: values.numpy() for name, values in packed.items()}
    return Annotation(sample.annotation.size_wh, **arrays)
