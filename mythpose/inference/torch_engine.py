"""Running a model for prediction, in torch."""

import numpy as np
import torch

from mythpose.models.devices import has_fast_bfloat16
from mythpose.models.families import Network
from mythpose.models.folding import folded

_GPU_BATCH = 32


class TorchEngine:
    """It takes the model over: that can no longer be trained."""

    square = False

    def __init__(self, model: Network, device: torch.device) -> None:
        self.model, self.device, self.mixed = folded(model).to(device), device, has_fast_bfloat16(device)
        if self.mixed:
            for module in self.model.modules():
                if isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
                    module.bfloat16()  # once, not on every call

    def precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.mixed)

    def __call__(self, batch: np.ndarray) -> list[np.ndarray]:
        count = len(batch)
        if self.device.type == "cuda" and count > 1:  # cuDNN plans for each new shape, for up to seconds
            batch = np.resize(batch, (-(-count // _GPU_BATCH) * _GPU_BATCH, *batch.shape[1:]))
        with torch.inference_mode():
            with self.precision():
                raw = self.model(torch.from_numpy(batch).to(self.device))
            return [output[:count].cpu().numpy() for output in self.model.decode(raw)]
