"""Grad-CAM (Selvaraju et al. 2017): what in the image raised the scores of the limbs that were found."""

import cv2
import numpy as np
import torch

from mythpose.inference.canvas import canvas_size, on_canvas
from mythpose.inference.engines import Engine
from mythpose.inference.torch_engine import TorchEngine
from mythpose.models.model import MythPose
from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import Decoded, size_of


def draw_gradcam(engine: Engine, image: Decoded, imgsz: int, conf: float, side: int) -> np.ndarray:
    if not (isinstance(engine, TorchEngine) and isinstance(engine.model, MythPose)):
        raise ThangkaError("Grad-CAM needs gradients, which ONNX lacks; give a .safetensors checkpoint as --weights")
    pixels = image.fitted(imgsz)
    (canvas,), ((left, top),) = on_canvas([pixels], canvas_size(image.full_wh, imgsz))
    batch = torch.from_numpy(canvas)[None].to(engine.device)
    with engine.precision():
        maps = [level.requires_grad_() for level in engine.model.features(batch)]
        logits = engine.model.head(maps).parts.float()
    gradients = torch.autograd.grad((logits * (logits.sigmoid() >= conf)).sum(), maps)
    heat = np.zeros(canvas.shape[:2], np.float32)
    for level, gradient in zip(maps, gradients):
        weighted = (level.detach() * gradient.sum((2, 3), keepdim=True)).sum(1).relu()[0]
        heat += cv2.resize(weighted.float().cpu().numpy(), size_of(canvas), interpolation=cv2.INTER_CUBIC)
    heat = heat[top : top + pixels.shape[0], left : left + pixels.shape[1]].clip(0)
    shown = np.ascontiguousarray(image.fitted(side))
    levels = (cv2.resize(heat, size_of(shown)) * (255 / max(heat.max(), 1e-9))).astype(np.uint8)
    return cv2.addWeighted(
        shown, 0.5, cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB), 0.5, 0
    )
