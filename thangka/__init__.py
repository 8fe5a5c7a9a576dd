"""From Labelme files of Thangka paintings to a trained pose model.

Each command of `thangka` is a function here, with the command's options as keywords. See docs/python.md.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from thangka_data.errors import Finding, ThangkaError

if TYPE_CHECKING:
    from mythpose.predictor import Predictor
    from thangka import transforms
    from thangka.annotating import annotate
    from thangka.augmenting import augment
    from thangka.converting import check, convert, read
    from thangka.damage import apply_gan, train_gan
    from thangka.dataset import Dataset
    from thangka.evaluating import evaluate
    from thangka.exporting import export
    from thangka.predicting import predict
    from thangka.reporting import stats
    from thangka.synthesising import synth
    from thangka.texturing import cut_textures, list_textures, preview_textures
    from thangka.training import train

# Each name is imported on first use, so that a light command never pays for torch.
_MODULES = {
    "Dataset": "thangka.dataset",
    "Predictor": "mythpose.predictor",
    "annotate": "thangka.annotating",
    "apply_gan": "thangka.damage",
    "augment": "thangka.augmenting",
    "check": "thangka.converting",
    "convert": "thangka.converting",
    "cut_textures": "thangka.texturing",
    "evaluate": "thangka.evaluating",
    "export": "thangka.exporting",
    "list_textures": "thangka.texturing",
    "predict": "thangka.predicting",
    "preview_textures": "thangka.texturing",
    "read": "thangka.converting",
    "stats": "thangka.reporting",
    "synth": "thangka.synthesising",
    "train": "thangka.training",
    "train_gan": "thangka.damage",
}
__all__ = [
    "Dataset",
    "Finding",
    "Predictor",
    "ThangkaError",
    "annotate",
    "apply_gan",
    "augment",
    "check",
    "convert",
    "cut_textures",
    "evaluate",
    "export",
    "list_textures",
    "predict",
    "preview_textures",
    "read",
    "stats",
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
