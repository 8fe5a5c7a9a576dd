"""Batches for a GPU: workers make the choices and move the labels, and leave the pixels to `Renderer`."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mythpose.data.batches import PAINTED_SHARE, Batches
from thangka_data.augment.classic import colour_matrix, halvings, pixel_window, placed_labels, placing
from thangka_data.core.annotation import Annotation
from thangka_data.imaging.images import fitted_size, resize, size_of
from thangka_data.imaging.masking import GREY

_MOST_HALVINGS = 4


@dataclass(frozen=True, slots=True)
class Tile:
    """One picture in one window of one image of the batch."""

    image: int
    window: list[int]
    slot: int  # a resident sample's index; or, past those, a row of the plan's `sent`
    size_wh: tuple[int, int]  # of the picture in its slot
    halvings: int
    damage_seed: int | None


class Plan(NamedTuple):
    canvas_wh: tuple[int, int]
    tiles: list[Tile]  # in the order of drawing
    inverses: Tensor  # (T, 2, 3): from a canvas's pixels to a slot, which spans -1 to 1
    sent: Tensor  # (n, H, W, 3) slots of the pictures that are painted on, or not resident
    colours: Tensor  # (B, 3, 4)
    blurs: list[float]  # (B,) sigmas in pixels, or 0


class Plans(Batches):
    resident = 0  # the first so many samples are held on the device

    @cached_property
    def slot_wh(self) -> tuple[int, int]:
        """Every picture is fitted into a slot of this one size, which can be halved evenly."""
        unit = 2**_MOST_HALVINGS
        width, height = (unit * math.ceil(self.headroom * side / unit) for side in self.painting_wh)
        return width, height

    def side_for(self, annotation: Annotation) -> float:
        width, height = annotation.size_wh
        return max(width, height) * min(1, self.slot_wh[0] / width, self.slot_wh[1] / height)

    def in_slot(self, pixels: np.ndarray) -> np.ndarray:
        slot = np.full((*self.slot_wh[::-1], 3), GREY, np.uint8)
        slot[: pixels.shape[0], : pixels.shape[1]] = pixels
        return slot

    def _make(self, number: int, scale: float) -> tuple[Plan, list[Annotation]]:
        canvas_wh, choices = self._canvas_at(scale), self._choices(number)
        tiles, matrices, annotations = [], [], []
        sent: list[np.ndarray] = []
        for image, (choice, rng) in enumerate(choices):
            sources = []
            for placement in choice.placements:
                seed = self._paint_seed(placement.source, rng)
                pixels, labels = self._source(placement.source, seed)
                slot = placement.source
                if pixels is not None:
                    slot = self.resident + len(sent)
                    sent.append(self.in_slot(pixels))
                matrix = placing(placement, labels.size_wh, canvas_wh)
                damage_seed = None if seed is None else self.recipe.damage_seed(seed, PAINTED_SHARE)
                level = min(halvings(matrix), _MOST_HALVINGS)
                tiles.append(Tile(image, pixel_window(placement, canvas_wh), slot, labels.size_wh, level, damage_seed))
                matrices.append(np.vstack([matrix, (0, 0, 1)]))
                sources.append(labels)
            annotations.append(placed_labels(choice, sources, canvas_wh, self.schema))
        to_unit = np.array([[2 / self.slot_wh[0], 0, -1], [0, 2 / self.slot_wh[1], -1]])
        plan = Plan(
            canvas_wh,
            tiles,
            torch.from_numpy(to_unit @ np.linalg.inv(matrices)).float(),
            torch.from_numpy(np.array(sent, np.uint8)),
            torch.from_numpy(np.stack([colour_matrix(choice) for choice, _ in choices])).float(),
            [choice.blur * max(canvas_wh) for choice, _ in choices],
        )
        return plan, annotations

    def _source(self, index: int, seed: int | None) -> tuple[np.ndarray | None, Annotation]:
        """The pixels, unless the device has them already, and labels of the same size. The device does the ageing."""
        recipe = replace(self.recipe, damage=None)
        if seed is not None and recipe.paints(seed, PAINTED_SHARE):
            pixels, labels = recipe.paint(self._decoded(index), self.schema, seed, PAINTED_SHARE)[0]
            pixels = resize(pixels, fitted_size(labels.size_wh, self.side_for(labels)))  # a transform may enlarge it
            return pixels, labels.resized(size_of(pixels))
        if index >= self.resident:
            return self._decoded(index)
        labels = self.samples[index].annotation
        return None, labels.resized(fitted_size(labels.size_wh, self.side_for(labels)))
