"""Model files. Each carries its architecture, schema and image size, so it needs nothing else to predict."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from mythpose.models.families import Network, build, design_from
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.utils.state_files import load_state, save_state

_KIND, _VERSION = "MythPose checkpoint", 1


def save_checkpoint(path: Path, model: Network, imgsz: int, **more: Any) -> None:
    described = {"architecture": asdict(model.architecture), "schema": model.schema.document, "imgsz": imgsz}
    save_state(path, _KIND, _VERSION, described | {"weights": model.state_dict()} | more)


def load_checkpoint(path: Path) -> tuple[Network, dict[str, Any]]:
    """The model, and all that the file holds."""
    stored = load_state(path, _KIND, _VERSION)
    try:
        model = build(design_from(stored["architecture"]), Schema(stored["schema"]))
        model.load_state_dict(stored["weights"])
    except (KeyError, TypeError, RuntimeError):
        raise ThangkaError(f"{path}: its weights do not fit its architecture; use another checkpoint") from None
    return model.eval(), stored
