"""Augmented batches. Each depends only on the seed and the step, so a run can be resumed or shared among workers."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from mythpose.data.closeups import closed_up, demands
from mythpose.data.framing import closeup_side
from mythpose.data.targets import Targets, collate
from mythpose.models.outputs import padded_side
from thangka_data.augment.classic import Classic, ClassicSettings, Picture, Placement, apply_classic, choose_classic
from thangka_data.augment.recipe import Recipe
from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.dataset.folder import Sample
from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import size_of

ONLINE = ClassicSettings(zoom=(0.75, 1.6), shift=0.08, stretch=0.1, hue=0.15)
PAINTED_SHARE = 0.3  # of the samples, for each of robes, damage and wear
_HEADROOM, _CLOSEUP_HEADROOM = 1.3, 2.0  # images are kept this much larger than `imgsz`, for zooming in
_MOST_TURNS = 4
_CACHE_BYTES = 2**31


class Batches(torch.utils.data.Dataset):
    """Whole paintings or close-ups, drawn on the CPU."""

    def __init__(
        self,
        samples: list[Sample],
        schema: Schema,
        recipe: Recipe,
        imgsz: int,
        size: int,
        seed: int,
        workers: int,
        closeups: bool = False,
        square: bool = False,
    ) -> None:
        self.samples, self.schema, self.recipe = samples, schema, recipe
        self.imgsz, self.size, self.seed = imgsz, size, seed
        self.closeups, self.headroom = closeups, _CLOSEUP_HEADROOM if closeups else _HEADROOM
        self.square = square
        self._cache: dict[int, Picture] = {}
        self._cache_room = _CACHE_BYTES // max(1, workers)
        self._epoch = -1
        self._order = np.zeros(0, int)

    @cached_property
    def canvas_wh(self) -> tuple[int, int]:
        return (closeup_side(self.imgsz),) * 2 if self.closeups else self.painting_wh

    @cached_property
    def painting_wh(self) -> tuple[int, int]:
        """Paintings are tall: a canvas of their usual shape wastes no work on padding."""
        if self.square:
            return padded_side(self.imgsz), padded_side(self.imgsz)
        sizes = np.array([sample.annotation.size_wh for sample in self.samples], float)
        shape = np.median(sizes / sizes.max(1, keepdims=True), 0)
        width, height = (padded_side(self.imgsz * share - 8) for share in (shape / shape.max()).clip(0.5))
        return width, height

    @cached_property
    def images_a_batch(self) -> int:
        return self.size

    def __getitem__(self, key: tuple[int, float]) -> tuple[Any, Targets] | ThangkaError:
        """`key` is the batch's number and the share of the full size to make it at.

        An error is returned, because one raised in a worker would arrive wrapped in a traceback.
        """
        try:
            images, annotations = self._make(*key)
        except ThangkaError as cause:
            return cause
        return images, collate(annotations, self.schema, annotations[0].size_wh)

    def _make(self, number: int, scale: float) -> tuple[Any, list[Annotation]]:
        pictures = self._pictures(number, scale)
        return torch.from_numpy(np.stack([pixels for pixels, _ in pictures])), [labels for _, labels in pictures]

    def _pictures(self, number: int, scale: float) -> list[Picture]:
        return [self._picture(choice, rng, self._canvas_at(scale)) for choice, rng in self._choices(number)]

    def _picture(self, choice: Classic, rng: np.random.Generator, canvas_wh: tuple[int, int]) -> Picture:
        return apply_classic(choice, lambda placement: self._painted(placement.source, rng), canvas_wh, self.schema)

    def _canvas_at(self, scale: float) -> tuple[int, int]:
        width, height = (padded_side(max(64, scale * side - 16)) for side in self.canvas_wh)
        return width, height

    def _choices(self, number: int) -> list[tuple[Classic, np.random.Generator]]:
        """For each image of the batch. Its generator goes on to choose the painted effects."""
        choices = []
        for position in range(number * self.size, (number + 1) * self.size):
            index = self._index(position)
            rng = np.random.default_rng([self.seed, 1, position])
            choice = Classic((Placement(index),))
            if self.recipe.classic:
                choice = choose_classic(index, len(self.samples), ONLINE, rng)
            choices.append((self._closed_up(choice, rng) if self.closeups else choice, rng))
        return choices

    def _closed_up(self, choice: Classic, rng: np.random.Generator) -> Classic:
        first_zoom = self.imgsz / self.canvas_wh[0]
        tiles = [closed_up(tile, self.samples[tile.source].annotation, first_zoom, rng) for tile in choice.tiles]
        return replace(choice, tiles=tuple(tiles), patch=None)  # CutMix's limbs would be a few pixels long

    @cached_property
    def _turns(self) -> np.ndarray:
        """The samples' indices. For close-ups, a painting has a turn for each usual figure's worth of limbs."""
        indices = np.arange(len(self.samples))
        if not self.closeups:
            return indices
        limbs = np.array([demands(sample.annotation)[1].sum() for sample in self.samples])
        return indices.repeat(np.rint(limbs / max(1, np.percentile(limbs, 25))).clip(1, _MOST_TURNS).astype(int))

    def _index(self, position: int) -> int:
        epoch, place = divmod(position, len(self._turns))
        if self._epoch != epoch:
            self._epoch = epoch
            self._order = np.random.default_rng([self.seed, 0, epoch]).permutation(self._turns)
        return int(self._order[place])

    def _paint_seed(self, index: int, rng: np.random.Generator) -> int | None:
        """An augmented copy gets none, as it has been robed and damaged already."""
        return None if self.samples[index].augmentation else int(rng.integers(2**31))

    def _painted(self, index: int, rng: np.random.Generator) -> Picture:
        picture, seed = self._decoded(index), self._paint_seed(index, rng)
        return picture if seed is None else self.recipe.paint(picture, self.schema, seed, PAINTED_SHARE)[0]

    def side_for(self, annotation: Annotation) -> float:
        """The longer side at which an image is kept."""
        return min(self.headroom * self.imgsz, max(annotation.size_wh))

    def read(self, index: int) -> np.ndarray:
        sample = self.samples[index]
        side = self.side_for(sample.annotation)
        return np.ascontiguousarray(sample.read_or_stop(side).fitted(side))

    def _decoded(self, index: int) -> Picture:
        if index in self._cache:
            return self._cache[index]
        pixels = self.read(index)
        picture = pixels, self.samples[index].annotation.resized(size_of(pixels))
        if self._cache_room > 0:
            self._cache[index] = picture
            self._cache_room -= pixels.nbytes
        return picture
