"""From Labelme files of Thangka paintings to a trained pose model.

Each command of `thangka` is a function here, with the command's options as keywords. See docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from thangka_data.errors import Finding, ThangkaError, UsageError

if TYPE_CHECKING:
    from gan.apply import AgedImages
    from gan.train import GanRun
    from mythpose.predictor import Predictor
    from mythpose.study.results import Study
    from mythpose.training.result import TrainResult
    from thangka import transforms
    from thangka.annotating import AnnotateResult, annotate
    from thangka.augmenting import augment
    from thangka.converting import check, convert, read
    from thangka.damage import apply_gan, train_gan
    from thangka.dataset import Dataset
    from thangka.diffing import Diff, diff
    from thangka.drafting import schema
    from thangka.evaluating import Evaluation, evaluate
    from thangka.exporting import ExportResult, export
    from thangka.predicting import Predictions, predict
    from thangka.reporting import Stats, stats
    from thangka.studying import study
    from thangka.synthesising import Synthesis, synth
    from thangka.texturing import CutTextures, TextureList, TextureSheet, cut_textures, list_textures, preview_textures
    from thangka.training import train
    from thangka_data.augment.results import Augmentation, Preview
    from thangka_data.core.annotation import Annotation
    from thangka_data.core.schema import Schema
    from thangka_data.dataset.results import Conversion, DatasetExport, LabelmeExport
    from thangka_data.dataset.source_samples import SourceSamples
    from thangka_data.drafting.draft import SchemaDraft
    from thangka_data.sources.results import Check

# Each name is imported on first use, so that a light command never pays for torch.
_NAMES = {
    "gan.apply": "AgedImages",
    "gan.train": "GanRun",
    "mythpose.predictor": "Predictor",
    "mythpose.study.results": "Study",
    "mythpose.training.result": "TrainResult",
    "thangka.annotating": "AnnotateResult annotate",
    "thangka.augmenting": "augment",
    "thangka.converting": "check convert read",
    "thangka.damage": "apply_gan train_gan",
    "thangka.dataset": "Dataset",
    "thangka.diffing": "Diff diff",
    "thangka.drafting": "schema",
    "thangka.evaluating": "Evaluation evaluate",
    "thangka.exporting": "ExportResult export",
    "thangka.predicting": "Predictions predict",
    "thangka.reporting": "Stats stats",
    "thangka.studying": "study",
    "thangka.synthesising": "Synthesis synth",
    "thangka.texturing": "CutTextures TextureList TextureSheet cut_textures list_textures preview_textures",
    "thangka.training": "train",
    "thangka_data.augment.results": "Augmentation Preview",
    "thangka_data.core.annotation": "Annotation",
    "thangka_data.core.schema": "Schema",
    "thangka_data.dataset.results": "Conversion DatasetExport LabelmeExport",
    "thangka_data.dataset.source_samples": "SourceSamples",
    "thangka_data.drafting.draft": "SchemaDraft",
    "thangka_data.sources.results": "Check",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = [
    "AgedImages",
    "AnnotateResult",
    "Annotation",
    "Augmentation",
    "Check",
    "Conversion",
    "CutTextures",
    "Dataset",
    "DatasetExport",
    "Diff",
    "Evaluation",
    "ExportResult",
    "Finding",
    "GanRun",
    "LabelmeExport",
    "Predictions",
    "Predictor",
    "Preview",
    "Schema",
    "SchemaDraft",
    "SourceSamples",
    "Stats",
    "Study",
    "Synthesis",
    "TextureList",
    "TextureSheet",
    "ThangkaError",
    "TrainResult",
    "UsageError",
    "annotate",
    "apply_gan",
    "augment",
    "check",
    "convert",
    "cut_textures",
    "diff",
    "evaluate",
    "export",
    "list_textures",
    "predict",
    "preview_textures",
    "read",
    "schema",
    "stats",
    "study",
    "synth",
    "train",
    "train_gan",
    "transforms",
]


def __getattr__(name: str) -> Any:
    if name == "transforms":
        return import_module("thangka.transforms")
    if name not in _MODULES:
        raise AttributeError(f"module 'thangka' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
