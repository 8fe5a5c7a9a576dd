"""Running a model for prediction, in torch."""

from typing import Any

import numpy as np
import torch

from mythpose.models.families import Network
from mythpose.models.folding import folded
from mythpose.models.head import Raw, decode_anchors
from mythpose.models.matmul_conv import use_matmul_convolutions
from thangka_torch.devices import autocast, compute_dtype, memory_guard, on_launching_thread


class TorchEngine:
    """It takes the model over: that can no longer be trained."""

    def __init__(self, model: Network, device: torch.device) -> None:
        self.model, self.device, self._dtype = folded(model).to(device), device, compute_dtype(device)
        self.backend, self.square = device.type, model.architecture.literal
        for module in self.model.modules():
            if isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
                module.to(self._dtype)  # once, not on every call
        if device.type == "cuda":
            use_matmul_convolutions(self.model)

    def precision(self) -> torch.autocast:
        return autocast(self.device, self._dtype)

    def __call__(self, batch: np.ndarray, least_score: float = 0.0) -> list[Any]:
        with memory_guard("give a smaller --imgsz"):
            return on_launching_thread(self.device, self._run, torch.from_numpy(batch).to(self.device), least_score)

    def _run(self, pixels: torch.Tensor, least_score: float) -> list[Any]:
        with torch.inference_mode():
            with self.precision():
                raw = self.model(pixels)
            if not isinstance(raw, Raw):
                return [output.cpu().numpy() for output in self.model.decode(raw)]
            # Nearly all anchors see nothing. Only the others are decoded, and leave the device.
            (cells,) = (raw.parts.amax(2).float().sigmoid().flatten() >= least_score).nonzero(as_tuple=True)
            ends = np.searchsorted(cells.cpu().numpy() // len(raw.anchors), range(1, len(pixels)))
            return [np.split(output.cpu().numpy(), ends) for output in decode_anchors(raw, cells)]
