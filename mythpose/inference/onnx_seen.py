"""Where an ONNX file keeps its record of the paintings that it was trained on."""

import base64
from pathlib import Path

from mythpose.inference.onnx_engine import OnnxEngine
from mythpose.weights.seen import Seen

_KEY = "thangka-seen"


def seen_as_metadata(seen: Seen) -> dict[str, str]:
    return {_KEY: base64.b64encode(seen.dump()).decode()}


def seen_in_onnx(path: Path) -> bytes | None:
    text = OnnxEngine(path.read_bytes()).session.get_modelmeta().custom_metadata_map.get(_KEY)
    try:
        return None if text is None else base64.b64decode(text)
    except ValueError:
        return b""  # damaged
