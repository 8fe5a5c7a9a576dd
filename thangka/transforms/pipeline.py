"""Running an albumentations pipeline step by step, so that the labels can follow the pixels."""

import copy
import random
from typing import Any

import cv2
import numpy as np

from thangka.transforms.effects import Robe
from thangka.transforms.offline import A
from thangka_data.augment.scene import Scene, folds_over, follow_remap
from thangka_data.core.annotation import Annotation, contains
from thangka_data.core.schema import Schema, default_schema
from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import size_of

_REFUSED = {
    (A.Mosaic, A.OverlayElements, A.TextImage): "mixes in pictures without labels; --classic has a Mosaic and CutMix",
    (A.RandomGridShuffle,): "cuts limbs apart; remove it",
    (A.Transform3D,): "is for volumes; remove it",
    (A.MaskDropout, A.CropNonEmptyMaskIfExists, A.ConstrainedCoarseDropout): "needs masks, which we lack; remove it",
}
_LEAVE_IN_PLACE = (A.NoOp, A.PixelDropout, A.Morphological)
_CROP_ROUND_BOXES = (A.BBoxSafeRandomCrop, A.AtLeastOneBBoxRandomCrop)
# These count points from the corner of the first pixel, as we do. The others count from its centre.
_COUNT_FROM_CORNER = (
    A.Resize,
    A.RandomScale,
    A.LongestMaxSize,
    A.SmallestMaxSize,
    A.RandomSizedCrop,
    A.RandomResizedCrop,
    A.RandomSizedBBoxSafeCrop,
    A.CropAndPad,
)


class Pipeline:
    """An albumentations pipeline for an image and its `Annotation`. What cannot keep labels true is refused.

    Flips swap left and right, joints off the canvas become absent, and joints under a dropout become hidden.
    A warp that happens to fold the picture over itself is passed over.
    The pipeline's own `bbox_params`, `keypoint_params` and `seed` are not used. `schema` is the annotations' own,
    if that is not the default.
    """

    def __init__(self, transforms: A.BaseCompose | A.BasicTransform, schema: Schema | None = None) -> None:
        self.schema = schema or default_schema()
        self._root = _tracked(copy.deepcopy(transforms))

    def __call__(self, image: np.ndarray, annotation: Annotation, seed: int) -> tuple[Any, Annotation]:
        if size_of(image) != annotation.size_wh:
            raise ThangkaError(f"the image is {size_of(image)} and its annotation {annotation.size_wh}; resize one")
        if annotation.keypoints.shape[1] != len(self.schema.joints):
            raise ThangkaError("the annotation has other joints than the Pipeline's schema; give it their `schema`")
        image, scene = self.run(image, Scene(annotation, self.schema), seed)
        return image, scene.annotation

    def run(self, image: np.ndarray, scene: Scene, seed: int) -> tuple[Any, Scene]:
        # `set_random_seed` would give each step the same stream, so that all would be applied or none.
        self._root.set_random_state(np.random.default_rng(seed), random.Random(seed))
        data = self._root(image=image.copy(), scene=scene)
        return data["image"], data["scene"]


class _Step(A.BaseCompose):
    """Stands in for one transform, and moves the scene as that moves the pixels."""

    def __init__(self, transform: A.BasicTransform | A.SelectiveChannelTransform) -> None:
        super().__init__([transform], transform.p)

    def __call__(self, *, image: Any, scene: Scene, force_apply: bool = False) -> dict[str, Any]:
        (transform,) = self.transforms
        name = type(transform).__name__
        data = {"image": image, "scene": scene} if isinstance(transform, Robe) else {"image": image}
        if isinstance(transform, _CROP_ROUND_BOXES):
            data["bboxes"] = scene.annotation.boxes_xyxy / np.tile(scene.annotation.size_wh, 2)
        try:
            data = transform(force_apply=force_apply, **data)
        except (ThangkaError, MemoryError):
            raise
        except Exception as cause:  # it has errors of its own, and passes on OpenCV's and NumPy's
            raise ThangkaError(f"{name} failed ({' '.join(str(cause).split())}); change the pipeline") from cause
        params = transform.params if isinstance(transform, A.DualTransform) else {}  # empty unless it was applied
        if "map_x" in params and folds_over(params["map_x"], params["map_y"]):
            return {"image": image, "scene": scene}
        image, scene = data["image"], data.get("scene", scene)
        if params:
            scene = _followed(transform, scene, size_of(image))
        if isinstance(image, np.ndarray) and size_of(image) != scene.annotation.size_wh:
            raise ThangkaError(f"{name} resized the image without saying how points move; remove it")
        return {"image": image, "scene": scene}


def _followed(transform: A.DualTransform, scene: Scene, size_wh: tuple[int, int]) -> Scene:
    params = transform.params
    if isinstance(transform, _LEAVE_IN_PLACE):
        return scene
    if "holes" in params:
        holes_xyxy = np.reshape(params["holes"], (-1, 1, 1, 4))
        return scene.hiding(np.any(contains(holes_xyxy, scene.annotation.keypoints), 0))
    points = scene.points()
    if "map_x" in params:
        return scene.moved(follow_remap(points, params["map_x"], params["map_y"]), size_wh)
    offset = 0 if isinstance(transform, _COUNT_FROM_CORNER) else 0.5
    keypoints = np.pad(points - offset, ((0, 0), (0, 3)))  # x, y, z, angle, scale
    moved = transform.apply_to_keypoints(keypoints, **params)
    if len(moved) != len(points):
        raise ThangkaError(f"{type(transform).__name__} drops or repeats points; remove it")
    return scene.moved(moved[:, :2].astype(float) + offset, size_wh)


def _tracked(transform: Any) -> A.BaseCompose:
    """The same tree, with a `_Step` for each leaf and without albumentations' own handling of labels."""
    if reason := _refusal(transform):
        raise ThangkaError(f"{type(transform).__name__} {reason}")
    if isinstance(transform, A.BasicTransform):
        transform.set_processors({})
        transform.set_deterministic(False)
    if isinstance(transform, A.BasicTransform | A.SelectiveChannelTransform):
        return _Step(transform)
    steps = [_tracked(child) for child in transform.transforms]
    if isinstance(transform, A.Compose):
        return A.Sequential(steps, transform.p)
    transform.transforms = steps
    transform.check_each_transform = None
    return transform


def _refusal(transform: Any) -> str | None:
    if isinstance(transform, A.SelectiveChannelTransform):
        colours_only = all(isinstance(child, A.ImageOnlyTransform) for child in transform.transforms)
        return None if colours_only else "would move some channels and not others; keep it to changes of colour"
    if isinstance(transform, A.BaseCompose):
        return None
    if not isinstance(transform, A.BasicTransform):
        return "is no transform of albumentations; remove it"
    for kinds, reason in _REFUSED.items():
        if isinstance(transform, kinds):
            return reason
    if needs := set(transform.targets_as_params) - {"image", "bboxes"}:
        return f"needs {min(needs)}, which we lack; remove it"
    if getattr(transform, "border_mode", cv2.BORDER_CONSTANT) not in (cv2.BORDER_CONSTANT, cv2.BORDER_REPLICATE):
        return "fills its border with limbs that have no labels; set border_mode=0"
    moves_pixels = isinstance(transform, A.DualTransform) and not isinstance(transform, _LEAVE_IN_PLACE)
    if moves_pixels and type(transform).apply_to_keypoints is A.DualTransform.apply_to_keypoints:
        return "does not say how points move; give it apply_to_keypoints"
    return None
