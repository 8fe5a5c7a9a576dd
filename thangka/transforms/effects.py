"""Our effects as albumentations transforms. They take (H, W, 3) RGB bytes, and survive `A.save` and `A.load`."""

import os
from typing import Any

import numpy as np

from gan.apply import Damage
from gan.presets import BUNDLED
from thangka.arguments import Share, Strength, command, existing, optional_path
from thangka.transforms.offline import A
from thangka_data.augment.recipe import Recipe
from thangka_data.augment.robe.placement import RobeSettings
from thangka_data.augment.scene import Scene
from thangka_data.augment.wear import apply_wear, choose_wear
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import load_schema
from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import size_of
from thangka_data.utils.files import StrPath

_Targets = A.core.type_definitions.Targets
_FIRST_EXTRA_OF_BOX, _FIRST_EXTRA_OF_POINT = 4, 5  # the columns before these are albumentations' own


class Effect(A.ImageOnlyTransform):
    @classmethod
    def get_class_fullname(cls) -> str:
        """The name in a saved pipeline."""
        is_ours = cls.__module__ == __name__
        return f"thangka.transforms.{cls.__name__}" if is_ours else super().get_class_fullname()

    def get_params(self) -> dict[str, int]:
        return {"seed": int(self.random_generator.integers(2**31))}

    def _checked(self, image: Any) -> np.ndarray:
        if not is_rgb_bytes(image):
            raise ThangkaError(f"{type(self).__name__} takes (H, W, 3) RGB bytes; put it before Normalize and the like")
        return image


def is_rgb_bytes(image: object) -> bool:
    return isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,)


class Wear(Effect):
    """Add creases, cracks, rubbed and lost paint, water marks and soot. Nothing moves."""

    @command
    def __init__(self, p: Share = 0.5, strength: Strength = 1.0) -> None:
        super().__init__(p=p)
        self.strength = strength

    def apply(self, image: np.ndarray, seed: int, **_: Any) -> np.ndarray:
        return apply_wear(self._checked(image), choose_wear(np.random.default_rng(seed), self.strength))


class Age(Effect):
    """Age the colours with a `generator` from `thangka gan train`, or with the bundled one. Nothing moves."""

    @command
    def __init__(self, generator: StrPath | None = None, p: Share = 0.5, strength: Strength = 1.0) -> None:
        super().__init__(p=p)
        self.generator = generator and os.fspath(generator)
        self.strength = strength
        self._damage = Damage(existing(generator) if generator else BUNDLED, strength)
        self._damage.checked()

    def apply(self, image: np.ndarray, seed: int, **_: Any) -> np.ndarray:
        return self._damage(self._checked(image), seed)


class Robe(Effect):
    """Paint a garment over a `share` of the central figure's arms and legs, and mark the joints under it as hidden.

    `r` is the range of its width beside the joints, in image widths, and `textures` a folder of cloth images.
    With `varied`, some limbs are covered some of the way, as in `thangka train`.
    `thangka.Dataset` and `Pipeline` tell it where the limbs are. A bare `A.Compose` must be given `bboxes` with
    the part and the figure as fifth and sixth columns, and for each box K `keypoints` with visibility as the third
    column, in the order of `schema`.
    """

    _targets = (_Targets.IMAGE, _Targets.BBOXES, _Targets.KEYPOINTS)

    @command
    def __init__(
        self,
        share: Share = 1.0,
        r: tuple[Share, Share] = RobeSettings.r_range,
        textures: StrPath | None = None,
        schema: StrPath | None = None,
        p: Share = 0.5,
        varied: bool = False,
    ) -> None:
        super().__init__(p=p)
        self.share, self.r, self.varied = share, r, varied
        self.textures = textures and os.fspath(textures)
        self.schema = schema and os.fspath(schema)
        self._schema = load_schema(optional_path(schema))
        settings = RobeSettings(share, r, existing(textures) if textures else None, varied)
        self._recipe, unreadable = Recipe(settings).prepared()
        if unreadable:
            raise ThangkaError(f"{unreadable[0].file}: {unreadable[0].message}")

    def apply_with_params(self, params: dict[str, Any], *_: Any, **data: Any) -> dict[str, Any]:
        image = self._checked(data.get("image"))
        scene = data.get("scene") or Scene(self._annotation_in(data), self._schema)
        (image, annotation), provenance = self._recipe.paint((image, scene.annotation), scene.schema, params["seed"])
        if "scene" in data:
            return data | {"image": image, "scene": Scene(annotation, scene.schema, scene.robes + provenance["robes"])}
        keypoints = data["keypoints"].copy()
        if len(keypoints):
            keypoints[:, _FIRST_EXTRA_OF_POINT] = annotation.keypoints[..., 2].ravel()
        return data | {"image": image, "keypoints": keypoints}

    def _annotation_in(self, data: dict[str, Any]) -> Annotation:
        """From boxes and points as a `Compose` hands them on: the boxes are in shares of the image."""
        if not {"bboxes", "keypoints"} <= data.keys() & self.processors.keys():
            raise ThangkaError(
                "Robe needs the limbs: run the pipeline with thangka.Dataset or thangka.transforms.Pipeline, "
                "or give the Compose bbox_params and keypoint_params, and pass bboxes and keypoints"
            )
        boxes, points = data["bboxes"], data["keypoints"]
        slot_count, size_wh = len(self._schema.joints), size_of(data["image"])
        if len(points) != slot_count * len(boxes):
            raise ThangkaError(
                f"Robe needs {slot_count} keypoints for each box, and got {len(points)} for {len(boxes)}; "
                "set remove_invisible=False, and put it before steps that drop any"
            )
        if not len(boxes):
            boxes, points = np.zeros((0, _FIRST_EXTRA_OF_BOX + 2)), np.zeros((0, _FIRST_EXTRA_OF_POINT + 1))
        if boxes.shape[1] < _FIRST_EXTRA_OF_BOX + 2 or points.shape[1] <= _FIRST_EXTRA_OF_POINT:
            raise ThangkaError("Robe needs the part and the figure after each box, and the visibility after each point")
        keypoints = points[:, [0, 1, _FIRST_EXTRA_OF_POINT]].astype(float).reshape(-1, slot_count, 3)
        classes, figures = boxes[:, _FIRST_EXTRA_OF_BOX : _FIRST_EXTRA_OF_BOX + 2].astype(int).T
        return Annotation(size_wh, boxes[:, :4] * np.tile(size_wh, 2), classes, keypoints, figures)
