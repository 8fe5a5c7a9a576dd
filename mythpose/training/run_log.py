"""What a run leaves in its folder: checkpoints, settings, curves and sample predictions."""

import copy
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mythpose.evaluation.evaluate import predict_batch, score_samples
from mythpose.evaluation.metrics import Pool
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.refiner import Refiner
from mythpose.inference.torch_engine import TorchEngine
from mythpose.models.checkpoints import save_checkpoint
from mythpose.models.families import Network
from mythpose.predictor import Predictor
from mythpose.training.learner import Learner
from mythpose.training.origin import Origin
from mythpose.training.settings import TrainSettings
from mythpose.weights.choice import BEST, LAST, write_summary
from mythpose.weights.seen import UNKNOWN, Seen
from thangka_data.dataset.folder import Sample
from thangka_data.imaging.drawing import contact_sheet, draw_skeletons, save_curves, save_picture

_VERSION = 2
_HEADLINE = ("box_map50", "box_map", "pose_map50", "pose_map", "pck", "oks")
_HEADLINE_ON_CROPS = ("pose_map", "pck", "oks", "pckh")
_SHOWN = {"box_map50": "box mAP@0.5", "pose_map50": "pose mAP@0.5", "pckh": "PCKh", "pck": "PCK", "oks": "OKS"}
Row = dict[str, float]


@dataclass
class RunLog:
    folder: Path
    settings: TrainSettings
    effects: list[str]
    origin: Origin
    validation: list[Sample] = field(default_factory=list)
    seen: Seen = UNKNOWN
    history: list[Row] = field(default_factory=list)
    validation_seconds: float = 0.0  # of the latest
    _start: tuple[Network, Seen] | None = None

    def predictor(self, learner: Learner) -> Predictor | Refiner:
        engine = TorchEngine(copy.deepcopy(learner.averaged), learner.device)
        if self.settings.on_crops:
            return Refiner(engine, learner.model.schema, self.settings.imgsz)
        return Predictor(engine, learner.model.schema, self.settings.imgsz, looks=self.settings.architecture.looks)

    def add_start(self, learner: Learner, inherited: Seen) -> None:
        """Score the first weights. They are written only with the next row, so a run that fails leaves nothing."""
        self.history.append({"step": 0, "epoch": 0.0, "seconds": 0.0} | self._validate(learner))
        self._start = copy.deepcopy(learner.averaged), inherited

    def add(self, learner: Learner, row: Row, validate: bool) -> None:
        """Without validation images, the latest weights count as the best."""
        self.history.append(row | self._validate(learner) if validate and self.validation else row)
        summary: dict[str, Any] = {
            "version": _VERSION,
            "origin": asdict(self.origin),
            "settings": asdict(self.settings),
            "effects": self.effects,
            "history": self.history,
        }
        write_summary(self.folder, summary)  # first, since weights without it would pass for a run of version 1
        if self.best() is self.history[-1]:
            self._save(BEST, learner.averaged, self.seen, training=summary)
        elif self._start:
            self._save(BEST, *self._start, training=summary)
        self._start = None
        self._save(LAST, learner.averaged, self.seen, training=summary, state=learner.state())

    def _validate(self, learner: Learner) -> Row:
        model, schema = self.predictor(learner), learner.model.schema
        if not self.validation_seconds:  # the first image loads the kernels, and is no measure of the others
            score_samples(model, self.validation[:1], schema)
        started = time.monotonic()
        in_process = learner.device.type == "cpu"  # torch's own threads have the cores
        _, images = score_samples(model, self.validation, schema, in_process=in_process)
        scores = Pool(images, schema).overall()
        self.validation_seconds = time.monotonic() - started
        return {name: scores[name] or 0.0 for name in (_HEADLINE_ON_CROPS if self.settings.on_crops else _HEADLINE)}

    def _save(self, name: str, model: Network, seen: Seen, **more: Any) -> None:
        save_checkpoint(self.folder / name, model, self.settings.imgsz, seen=seen.dump(), **more)

    def best(self) -> Row:
        """Of equals, the latest."""
        validated = [row for row in self.history if "pose_map" in row]
        return max(reversed(validated), key=fitness, default=self.history[-1])

    def validations_since_best(self) -> int:
        return sum("pose_map" in row and row["step"] > self.best()["step"] for row in self.history)

    def draw(self, learner: Learner, fallback: list[Sample]) -> None:
        rows = [{name: value for name, value in row.items() if name not in ("step", "seconds")} for row in self.history]
        save_curves(self.folder / "curves.png", rows, "epoch")
        model, pictures = self.predictor(learner), []
        for sample in (self.validation or fallback)[:8]:
            image = sample.read_or_stop(max(480, model.least_side))
            (found,) = predict_batch(model, [image], [sample.annotation], DEFAULT_CONF)
            pictures.append(draw_skeletons(image.pixels, found, model.schema))
        save_picture(self.folder / "predictions.jpg", contact_sheet(pictures, 4))


def fitness(scores: dict[str, Any]) -> float:
    """What models are ranked by: box mAP plus pose mAP."""
    return (scores.get("box_map") or 0.0) + (scores.get("pose_map") or 0.0)


def format_scores(row: Row, sign: str = "", lead: str = "; val ") -> str:
    scores = ", ".join(f"{name} {row[key]:{sign}.1f}" for key, name in _SHOWN.items() if key in row)
    return lead + scores if scores else ""
