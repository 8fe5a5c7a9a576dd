"""Running an exported model on the CPU, without torch."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from mythpose.models.outputs import HRNET
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError

VERSION = 2  # version 1 does not say what it was trained on, and never has hints
INSTALL = "ONNX needs more packages; run `pip install onnxruntime onnxscript`"


class OnnxEngine:
    backend = "onnx"
    square = True

    def __init__(self, data: bytes) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise ThangkaError(INSTALL) from None
        onnxruntime.disable_telemetry_events()
        self.session: Any = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])

    def __call__(self, batch: np.ndarray, least_score: float = 0.0) -> list[np.ndarray]:
        return self.session.run(None, {"pixels": batch})


def load_onnx(path: Path, device: str | None, imgsz: int | None) -> tuple[OnnxEngine, Schema, int, bool]:
    if not path.is_file():
        raise ThangkaError(f"{path}: there is no such file; name one that `thangka export` wrote")
    data = path.read_bytes()
    try:
        engine = OnnxEngine(data)
        stored = json.loads(engine.session.get_modelmeta().custom_metadata_map["thangka"])
    except ThangkaError:
        raise
    except Exception:  # ONNX Runtime's errors have no common base
        raise ThangkaError(f"{path}: is damaged, or was not written by `thangka export`; export it again") from None
    side = engine.session.get_inputs()[0].shape[1]
    if stored["version"] > VERSION:
        raise ThangkaError(f"{path}: was written by a newer thangka; upgrade it")
    if device not in (None, "cpu") or imgsz not in (None, side):
        raise ThangkaError(
            f"{path}: runs on the CPU at {side} px; leave out --device and --imgsz, or use the checkpoint"
        )
    return engine, Schema(stored["schema"]), side, stored.get("model") == HRNET
