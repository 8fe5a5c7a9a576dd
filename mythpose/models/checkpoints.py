"""Model files. Each carries its architecture, schema and image size, so it needs nothing else to predict."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from mythpose.models.families import Network, build, design_from
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.utils.state_files import load_state, save_state

_KIND, _VERSION = "MythPose checkpoint", 2  # version 1 has no "seen" or "looks", and is otherwise the same


def save_checkpoint(path: Path, model: Network, imgsz: int, **more: Any) -> None:
    """Without `seen=`, a dumped `Seen`, it is unknown what the model was trained on."""
    described = {"architecture": asdict(model.architecture), "schema": model.schema.document, "imgsz": imgsz}
    save_state(path, _KIND, _VERSION, described | {"weights": model.state_dict()} | more)


def read_checkpoint(path: Path) -> dict[str, Any]:
    return load_state(path, _KIND, _VERSION)


def load_checkpoint(path: Path) -> tuple[Network, dict[str, Any]]:
    """The model, and all that the file holds."""
    stored = read_checkpoint(path)
    try:
        with torch.random.fork_rng([]):  # its random first weights are replaced at once
            model = build(design_from(stored["architecture"]), Schema(stored["schema"]))
        model.load_state_dict(stored["weights"])
    except (KeyError, TypeError, RuntimeError):
        raise ThangkaError(f"{path}: its weights do not fit its architecture; use another checkpoint") from None
    return model.eval(), stored
