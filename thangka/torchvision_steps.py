"""Running torchvision v2 transforms step by step, so that the labels can follow the pixels."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import nn
from torchvision import tv_tensors
from torchvision.transforms import v2

from thangka_data.augment.scene import CANVAS_CENTRE, Scene, folds_over, follow_remap
from thangka_data.core.annotation import Annotation
from thangka_data.errors import ThangkaError

_CONTAINERS = (v2.Compose, v2.RandomApply, v2.RandomChoice, v2.RandomOrder)
_REFUSED = {
    (v2.AutoAugment, v2.RandAugment, v2.TrivialAugmentWide, v2.AugMix): "cannot move boxes or points; remove it",
    (v2.FiveCrop, v2.TenCrop, v2.MixUp, v2.CutMix): "does not make one image of one; remove it",
}
_FLIPS = (v2.RandomHorizontalFlip, v2.RandomVerticalFlip)  # they count from the first pixel's centre, not its corner
_ON_THE_RESULT = (v2.ConvertBoundingBoxFormat, v2.ToPureTensor)
_DONE_ALREADY = (v2.ClampBoundingBoxes, v2.ClampKeyPoints, v2.SanitizeKeyPoints)  # by our own rules, after each step


class TorchvisionPipeline:
    def __init__(self, transforms: nn.Module) -> None:
        self._root = _tracked(copy.deepcopy(transforms))
        self._finishers = [module for module in self._root.modules() if isinstance(module, _ON_THE_RESULT)]

    def run(self, image: tv_tensors.Image, scene: Scene) -> tuple[Any, Scene]:
        return self._root(image, scene)

    def finish(self, image: Any, target: dict[str, torch.Tensor]) -> tuple[Any, dict[str, torch.Tensor]]:
        """Apply the steps that only change how the result is held."""
        for transform in self._finishers:
            image, target = transform(image, target)
        return image, target


def bounding_boxes(boxes_xyxy: np.ndarray, size_wh: tuple[int, int]) -> tv_tensors.BoundingBoxes:
    return tv_tensors.BoundingBoxes(boxes_xyxy.astype(np.float32), format="XYXY", canvas_size=size_wh[::-1])


class _Step(nn.Module):
    """Stands in for one transform, and moves the scene as that moves the pixels."""

    def __init__(self, transform: v2.Transform) -> None:
        super().__init__()
        self.transform = transform

    def forward(self, image: Any, scene: Scene) -> tuple[Any, Scene]:
        transform, labels = self.transform, scene.annotation
        if isinstance(transform, _ON_THE_RESULT + _DONE_ALREADY):
            return image, scene
        if isinstance(transform, v2.SanitizeBoundingBoxes):
            return image, replace(scene, annotation=_without_small_limbs(labels, transform))
        if isinstance(transform, v2.RandomErasing):
            before = _pixels_at_joints(image, labels)
            image = transform(image)
            return image, scene.hiding((_pixels_at_joints(image, labels) != before).any(0).numpy())
        if isinstance(transform, v2.ElasticTransform):
            return _elastic(transform, image, scene)
        if isinstance(transform, v2.RandomIoUCrop) and not len(labels):  # it would look for a limb to keep in vain
            return image, scene
        offset: Any = 0.5 if isinstance(transform, _FLIPS) else 0
        points = (scene.points() - offset).astype(np.float32)
        before = tv_tensors.KeyPoints(points, canvas_size=labels.size_wh[::-1])
        image, after, _ = transform(image, before, bounding_boxes(labels.boxes_xyxy, labels.size_wh))
        height, width = v2.functional.get_size(image)
        if isinstance(transform, v2.RandomRotation) and transform.expand:  # its points get a slightly wrong canvas
            offset = np.divide((width, height), 2) - after[CANVAS_CENTRE].numpy()
        elif (height, width) != tuple(after.canvas_size):
            raise ThangkaError(f"{type(transform).__name__} resized the image without its points; remove it")
        if after is before:
            return image, scene
        return image, scene.moved(after.double().numpy() + offset, (width, height))


def _without_small_limbs(labels: Annotation, transform: v2.SanitizeBoundingBoxes) -> Annotation:
    """They are still in the picture, so they become ignore regions."""
    boxes = bounding_boxes(labels.boxes_xyxy, labels.size_wh)
    _, valid = v2.functional.sanitize_bounding_boxes(boxes, min_size=transform.min_size, min_area=transform.min_area)
    kept = valid.numpy()
    return replace(labels.select(kept), ignore_xyxy=np.concatenate([labels.ignore_xyxy, labels.boxes_xyxy[~kept]]))


def _pixels_at_joints(image: torch.Tensor, labels: Annotation) -> torch.Tensor:
    """(C, N, K)."""
    xy = torch.from_numpy(labels.keypoints[..., :2].astype(int).clip(0, np.subtract(labels.size_wh, 1)))
    return image[:, xy[..., 1], xy[..., 0]]


def _elastic(transform: v2.ElasticTransform, image: Any, scene: Scene) -> tuple[Any, Scene]:
    """Its own rule for points is only a first-order guess at the inverse of its displacement."""
    params = transform.make_params([image])
    width, height = scene.annotation.size_wh
    displacement = params["displacement"][0].numpy()  # the image spans -1 to 1
    map_x = np.arange(width) + displacement[..., 0] * width / 2
    map_y = np.arange(height)[:, None] + displacement[..., 1] * height / 2
    if folds_over(map_x, map_y):
        return image, scene
    return transform.transform(image, params), scene.moved(follow_remap(scene.points(), map_x, map_y), (width, height))


def _tracked(transform: Any) -> nn.Module:
    """The same tree, with a `_Step` for each leaf."""
    if isinstance(transform, nn.Sequential):
        transform = v2.Compose(list(transform))
    if isinstance(transform, _CONTAINERS):
        transform.transforms = nn.ModuleList(map(_tracked, transform.transforms))
        return transform
    if reason := _refusal(transform):
        raise ThangkaError(f"{getattr(transform, '__name__', type(transform).__name__)} {reason}")
    return _Step(transform)


def _refusal(transform: Any) -> str | None:
    if not isinstance(transform, v2.Transform):
        return "cannot be trusted to move the labels; use torchvision.transforms.v2 alone, or albumentations alone"
    if getattr(transform, "padding_mode", "constant") != "constant":
        return "cannot move points with this padding; set padding_mode='constant'"
    return next((reason for kinds, reason in _REFUSED.items() if isinstance(transform, kinds)), None)
