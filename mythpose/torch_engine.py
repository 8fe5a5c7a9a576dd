"""Running a model for prediction, in torch."""

import numpy as np
import torch

from mythpose.devices import has_fast_bfloat16
from mythpose.network.head import decode
from mythpose.network.model import MythPose


class TorchEngine:
    """It takes the model over: that can no longer be trained."""

    def __init__(self, model: MythPose, device: torch.device) -> None:
        self.model, self.device, self.mixed = model.fused().to(device), device, has_fast_bfloat16(device)
        if self.mixed:
            for module in self.model.modules():
                if isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
                    module.bfloat16()  # once, not on every call

    def precision(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.mixed)

    def batch_of(self, canvas: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(canvas)[None].to(self.device)

    def __call__(self, canvas: np.ndarray) -> list[np.ndarray]:
        with torch.inference_mode():
            with self.precision():
                raw = self.model(self.batch_of(canvas))
            return [output[0].cpu().numpy() for output in decode(raw)]
