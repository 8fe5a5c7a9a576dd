"""Augmented batches. Each depends only on the seed and the step, so a run can be resumed or shared among workers."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mythpose.models.outputs import padded_side
from thangka_data.augment.classic import Classic, ClassicSettings, Picture, Placement, apply_classic, choose_classic
from thangka_data.augment.recipe import Recipe
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import size_of

ONLINE = ClassicSettings(zoom=(0.75, 1.6), shift=0.08, stretch=0.1, hue=0.15)
_PAINTED_SHARE = 0.3  # of the samples, for each of robes, damage and wear
_HEADROOM = 1.3  # images are kept this much larger than the canvas, for zooming in
_CACHE_BYTES = 2**31


class Targets(NamedTuple):
    """Padded to N limbs and M ignore regions an image."""

    boxes: Tensor  # (B, N, 4)
    classes: Tensor  # (B, N), -1 for padding
    keypoints: Tensor  # (B, N, K, 3)
    figures: Tensor  # (B, N)
    ignored: Tensor  # (B, M, 4)
    known_parts: Tensor  # (B, P)
    known_joints: Tensor  # (B, K)


def collate(annotations: list[Annotation], schema: Schema) -> Targets:
    def pad(arrays: list[np.ndarray], dtype: type) -> Tensor:
        out: np.ndarray = np.full((len(arrays), max(1, *map(len, arrays)), *arrays[0].shape[1:]), -1, dtype)
        for row, array in zip(out, arrays):
            row[: len(array)] = array
        return torch.from_numpy(out)

    return Targets(
        pad([a.boxes_xyxy for a in annotations], np.float32),
        pad([a.classes for a in annotations], np.int64),
        pad([a.keypoints for a in annotations], np.float32),
        pad([a.figures for a in annotations], np.int64),
        pad([a.ignore_xyxy for a in annotations], np.float32),
        torch.tensor([[part not in a.unlabelled_parts for part in range(len(schema.parts))] for a in annotations]),
        torch.tensor([[slot not in a.unlabelled_joints for slot in range(len(schema.joints))] for a in annotations]),
    )


class Batches(torch.utils.data.Dataset):
    def __init__(
        self, samples: list[Sample], schema: Schema, recipe: Recipe, imgsz: int, size: int, seed: int, workers: int
    ) -> None:
        self.samples, self.schema, self.recipe, self.size, self.seed = samples, schema, recipe, size, seed
        self.imgsz, self._room = imgsz, _CACHE_BYTES // max(1, workers)
        self._cache: dict[int, Picture] = {}
        self._order = -1, np.zeros(0, int)

    @cached_property
    def canvas_wh(self) -> tuple[int, int]:
        """Paintings are tall: a canvas of their usual shape wastes no work on padding."""
        sizes = np.array([sample.annotation.size_wh for sample in self.samples], float)
        shape = np.median(sizes / sizes.max(1, keepdims=True), 0)
        width, height = (padded_side(self.imgsz * share - 8) for share in (shape / shape.max()).clip(0.5))
        return width, height

    @cached_property
    def images_a_batch(self) -> int:
        return self.size

    def __getitem__(self, key: tuple[int, float]) -> tuple[Tensor, Targets] | ThangkaError:
        """`key` is the batch's number and the share of the full size to make it at.

        An error is returned, because one raised in a worker would arrive wrapped in a traceback.
        """
        try:
            pixels, annotations = zip(*self._pictures(*key))
        except ThangkaError as cause:
            return cause
        return torch.from_numpy(np.stack(pixels)), collate(list(annotations), self.schema)

    def _pictures(self, number: int, scale: float) -> list[Picture]:
        width, height = (padded_side(max(64, scale * side - 16)) for side in self.canvas_wh)
        return [self._picture(number * self.size + slot, (width, height)) for slot in range(self.size)]

    def _picture(self, position: int, canvas_wh: tuple[int, int]) -> Picture:
        index, rng = self._index(position), np.random.default_rng([self.seed, 1, position])
        choice = Classic((Placement(index),))
        if self.recipe.classic:
            choice = choose_classic(index, len(self.samples), ONLINE, rng)
        return apply_classic(choice, lambda placement: self._painted(placement.source, rng), canvas_wh, self.schema)

    def _index(self, position: int) -> int:
        epoch, place = divmod(position, len(self.samples))
        if self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self.seed, 0, epoch]).permutation(len(self.samples))
        return int(self._order[1][place])

    def _painted(self, index: int, rng: np.random.Generator) -> Picture:
        picture = self._decoded(index)
        if self.samples[index].augmentation:  # it has been robed and damaged already
            return picture
        return self.recipe.paint(picture, self.schema, int(rng.integers(2**31)), _PAINTED_SHARE)[0]

    def _side_for(self, _annotation: Annotation) -> float:
        return _HEADROOM * self.imgsz

    def _decoded(self, index: int) -> Picture:
        if index in self._cache:
            return self._cache[index]
        sample = self.samples[index]
        side = min(self._side_for(sample.annotation), max(sample.annotation.size_wh))
        pixels = sample.read_or_stop(side).fitted(side)
        picture = np.ascontiguousarray(pixels), sample.annotation.resized(size_of(pixels))
        if self._room > 0:
            self._cache[index] = picture
            self._room -= pixels.nbytes
        return picture
