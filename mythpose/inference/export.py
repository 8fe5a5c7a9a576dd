"""`export`: a checkpoint as an ONNX file that carries its schema, and what it was trained on."""

import json
import warnings
from contextlib import redirect_stderr
from importlib.util import find_spec
from io import StringIO
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mythpose.inference.engines import is_onnx
from mythpose.inference.onnx_engine import INSTALL, VERSION, OnnxEngine
from mythpose.inference.onnx_seen import seen_as_metadata
from mythpose.models.checkpoints import load_checkpoint
from mythpose.models.families import Network
from mythpose.models.folding import folded
from mythpose.models.hrnet import HrnetMsfa
from mythpose.models.outputs import HRNET, padded_side
from mythpose.weights.seen import load_seen
from thangka_data.errors import ThangkaError
from thangka_data.utils.files import write_atomically

_TOLERANCE = 1e-3


class _Decoded(nn.Module):
    def __init__(self, model: Network) -> None:
        super().__init__()
        self.model = folded(model)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        return self.model.decode(self.model(pixels))


def export_onnx(weights: Path, out: Path, imgsz: int | None) -> float:
    """MythPose takes one square image, and HRNet-MSFA any number of crops.

    Returns the largest difference from torch, as a share of each output's range.
    """
    if not all(map(find_spec, ("onnxscript", "onnxruntime"))):
        raise ThangkaError(INSTALL)
    if not is_onnx(out):
        raise ThangkaError(f"{out} would not be taken for an ONNX file; end its name in .onnx")
    model, stored = load_checkpoint(weights)
    side, network = padded_side(imgsz or stored["imgsz"]), _Decoded(model).eval()
    on_crops = isinstance(model, HrnetMsfa)
    shape = (3 if on_crops else 1, side, side, 3)
    pixels = torch.randint(256, shape, dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    expected = network(pixels)
    with warnings.catch_warnings(action="ignore"), redirect_stderr(StringIO()):  # the exporter's remarks on itself
        program = torch.onnx.export(
            network,
            (pixels,),
            input_names=["pixels"],
            output_names=["heatmaps", "marks"] if on_crops else ["boxes", "parts", "joints", "hints"][: len(expected)],
            dynamic_shapes=({0: "crops"},) if on_crops else None,
            dynamo=True,
            verbose=False,
        )
    if program is None:
        raise ThangkaError("torch could not export the model; upgrade torch and onnxscript")
    for node in program.model.graph:
        node.metadata_props.clear()  # these hold the paths of our source files
    described = {"version": VERSION, "model": HRNET if on_crops else "mythpose", "schema": model.schema.document}
    program.model.metadata_props["thangka"] = json.dumps(described)
    program.model.metadata_props.update(seen_as_metadata(load_seen(weights, stored.get("seen"))))
    data = program.model_proto.SerializeToString()
    pairs = zip(OnnxEngine(data)(pixels.numpy()), expected)
    difference = max(float(np.abs(theirs - ours.numpy()).max() / max(1, ours.abs().max())) for theirs, ours in pairs)
    if not difference < _TOLERANCE:
        raise ThangkaError(f"the exported model differs from torch by {difference:.1e}, so it was not written")
    write_atomically(out, data)
    return difference
