"""What a run leaves in its folder: checkpoints, settings, curves and sample predictions."""

import copy
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mythpose.evaluation.evaluate import predict_batch, score_samples
from mythpose.evaluation.metrics import summarise
from mythpose.inference.defaults import DEFAULT_CONF
from mythpose.inference.engines import BEST, LAST
from mythpose.inference.refiner import Refiner
from mythpose.inference.torch_engine import TorchEngine
from mythpose.models.checkpoints import save_checkpoint
from mythpose.predictor import Predictor
from mythpose.training.learner import Learner
from mythpose.training.settings import TrainSettings
from thangka_data.dataset.folder import Sample
from thangka_data.imaging.drawing import contact_sheet, draw_skeletons, save_curves, save_picture
from thangka_data.utils.files import write_atomically

_HEADLINE = ("box_map50", "box_map", "pose_map50", "pose_map", "pck", "oks")
_HEADLINE_ON_CROPS = ("pose_map", "pck", "oks", "pckh")


@dataclass
class Record:
    folder: Path
    settings: TrainSettings
    effects: list[str]
    validation: list[Sample]
    history: list[dict[str, float]] = field(default_factory=list)

    def predictor(self, learner: Learner) -> Predictor | Refiner:
        engine = TorchEngine(copy.deepcopy(learner.averaged), learner.device)
        return (Refiner if self.settings.on_crops else Predictor)(engine, learner.model.schema, self.settings.imgsz)

    def add(self, learner: Learner, row: dict[str, float], validate: bool) -> None:
        """Without validation images, the latest weights count as the best."""
        if validate and self.validation:
            schema = learner.model.schema
            in_process = learner.device.type == "cpu"  # torch's own threads have the cores
            scores = summarise(
                score_samples(self.predictor(learner), self.validation, schema, in_process=in_process)[1], schema
            )
            row = row | {
                name: scores[name] or 0.0 for name in (_HEADLINE_ON_CROPS if self.settings.on_crops else _HEADLINE)
            }
        self.history.append(row)
        training: dict[str, Any] = {"settings": asdict(self.settings), "effects": self.effects, "history": self.history}
        if self.best() is row:
            save_checkpoint(self.folder / BEST, learner.averaged, self.settings.imgsz, training=training)
        save_checkpoint(
            self.folder / LAST, learner.averaged, self.settings.imgsz, training=training, state=learner.state()
        )
        write_atomically(self.folder / "training.json", json.dumps(training, indent=1).encode())

    def best(self) -> dict[str, float]:
        return max(reversed(self.history), key=lambda row: row.get("box_map", -1) + row.get("pose_map", -1))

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


def format_scores(row: dict[str, float]) -> str:
    names = {"box_map50": "box mAP@0.5", "pose_map50": "pose mAP@0.5", "pckh": "PCKh", "pck": "PCK", "oks": "OKS"}
    scores = ", ".join(f"{name} {row[key]:.1f}" for key, name in names.items() if key in row)
    return scores and f"; val {scores}"
