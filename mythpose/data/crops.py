"""Batches for HRNet-MSFA: each limb of a few paintings, cut out under the same augmentation as whole paintings."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from mythpose.data.batches import ONLINE, Batches
from mythpose.data.framing import crop_side, framing
from thangka_data.augment.classic import Classic, Picture, Placement, apply_classic, choose_classic
from thangka_data.core.annotation import Annotation

# A crop holds one limb, so nothing is mixed in. The rest stands for a first stage's loose boxes.
_JITTER = replace(ONLINE, mosaic=0, cutmix=0, zoom=(0.8, 1.2), shift=0, degrees=30)
_SHIFT = 0.05  # of the crop's side


class Crops(Batches):
    @cached_property
    def canvas_wh(self) -> tuple[int, int]:
        return self.imgsz, self.imgsz

    @cached_property
    def images_a_batch(self) -> int:
        return math.ceil(self.size * len(self.samples) / sum(len(sample.annotation) for sample in self.samples))

    def side_for(self, annotation: Annotation) -> float:
        return max(annotation.size_wh) * min(1, self.imgsz / crop_side(annotation.boxes_xyxy).min())

    def _pictures(self, number: int, _scale: float) -> list[Picture]:
        rng = np.random.default_rng([self.seed, 2, number])
        indices = [self._index(number * self.images_a_batch + slot) for slot in range(self.images_a_batch)]
        sources = [self._painted(index, rng) for index in indices]
        if not any(len(labels) for _, labels in sources):  # a user's transforms have cropped every limb away
            sources = list(map(self._decoded, indices))
        limbs = [(picture, row) for picture in sources for row in range(len(picture[1]))]
        return [self._crop(*limbs[index], rng) for index in np.resize(rng.permutation(len(limbs)), self.size)]

    def _crop(self, picture: Picture, row: int, rng: np.random.Generator) -> Picture:
        pixels, limb = picture[0], picture[1].select(np.array([row]))
        choice, shift = Classic((Placement(0),)), np.zeros(2)
        if self.recipe.classic:
            choice, shift = choose_classic(0, 1, _JITTER, rng), rng.normal(0, _SHIFT, 2)
        placement = framing(limb.boxes_xyxy[0], limb.size_wh, choice.tiles[0], shift)
        return apply_classic(replace(choice, tiles=(placement,)), lambda _: (pixels, limb), self.canvas_wh, self.schema)
