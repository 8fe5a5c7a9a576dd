"""Making many paintings of a few: other proportions, other palettes, and real scenery for synthetic figures."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from grafting import with_more_arms, with_more_heads

from thangka_data.core.annotation import box_centres, intersections
from thangka_data.imaging.images import fitted_size, resize, size_of

_KNOTS, _BEND = 8, 0.011  # of the warp: its knots along each side, and how far they move, in image heights


@dataclass(frozen=True)
class Variation:
    """As the `transforms` of an augmentation's recipe, it makes copies that are no longer than `side`."""

    grafted: float = 0.3  # the share that is offered extra arms
    side: int = 1024

    def __call__(self, picture, schema, seed, robes):
        pixels, labels = picture
        pixels = resize(pixels, fitted_size(labels.size_wh, min(self.side, max(labels.size_wh))))
        rng = np.random.default_rng(seed)
        return varied(*self.graft(pixels, labels.resized(size_of(pixels)), schema, rng), schema, rng)

    def graft(self, pixels, labels, schema, rng):
        if rng.random() < self.grafted:
            pixels, labels = with_more_arms(pixels, labels, schema, rng)
        if rng.random() < self.grafted / 4:
            pixels, labels = with_more_heads(pixels, labels, schema, rng)
        return pixels, labels


def varied(pixels, labels, schema, rng):
    if rng.random() < 0.8:
        pixels, labels = bent(pixels, labels, schema, rng)
    return recoloured(pixels, rng) if rng.random() < 0.6 else pixels, labels


def bent(pixels, labels, schema, rng):
    """A smooth warp, so that no figure's proportions can be learnt by heart."""
    width, height = size_of(pixels)
    knots = rng.normal(0, _BEND * height, (_KNOTS, _KNOTS, 2)).astype(np.float32)
    field = cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC)  # where each pixel comes from
    grid = np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))

    def moved(points):
        places = points
        for _ in range(8):
            x, y = np.moveaxis(places.astype(int).clip(0, (width - 1, height - 1)), -1, 0)
            places = points - field[y, x]
        return places

    def moved_boxes(boxes):
        (x1, y1, x2, y2), (x, y) = boxes.T, box_centres(boxes).T
        middles = moved(np.array([[x1, y], [x, y1], [x2, y], [x, y2]]).transpose(2, 0, 1))  # of the four sides
        return middles[:, range(4), [0, 1, 0, 1]]

    placed, xy = labels.keypoints[..., 2:] > 0, labels.keypoints[..., :2]
    boxes, new_xy = moved_boxes(labels.boxes_xyxy), moved(xy)
    for row in np.flatnonzero(np.isin(labels.classes, schema.with_role("limb")) & placed.any((1, 2))):
        before, after = xy[row, placed[row, :, 0]], new_xy[row, placed[row, :, 0]]
        boxes[row] = labels.boxes_xyxy[row] + [*after.min(0) - before.min(0), *after.max(0) - before.max(0)]
    keypoints = np.concatenate([new_xy * placed, labels.keypoints[..., 2:]], 2)
    labels = replace(labels, boxes_xyxy=boxes, keypoints=keypoints, ignore_xyxy=moved_boxes(labels.ignore_xyxy))
    return cv2.remap(pixels, grid + field, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT), labels.clipped()


def recoloured(pixels, rng):
    """Skin may be of any colour, and some paintings are only gold lines on black or red."""
    choice = rng.random()
    if choice < 0.45:
        pixels = cv2.transform(pixels, np.eye(3)[rng.permutation(3)])
    elif choice < 0.6:
        dark, light = rng.uniform(0, 90, 3), rng.uniform((170, 130, 40), (255, 220, 160))
        grey = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        pixels = cv2.LUT(grey, np.linspace(*rng.permutation([dark, light]), 256).astype(np.uint8)[None])
    low, high, gamma = rng.uniform(0, 50) * (rng.random() < 0.3), rng.uniform(170, 300), np.exp(rng.normal(0, 0.3))
    return cv2.LUT(pixels, (low + (min(high, 255) - low) * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))


def scenery(pixels, labels, rng):
    """A piece of the painting that shows no figure, or None."""
    size, boxes = np.array(labels.size_wh), labels.boxes_xyxy
    figure = np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)]) + 0.05 * size[1] * np.array([-1, -1, 1, 1])
    sides = rng.uniform(0.15, 0.6, (60, 2)) * size
    corners = rng.random((60, 2)) * (size - sides)
    pieces = np.hstack([corners, corners + sides])
    free = ~intersections(pieces, np.vstack([figure, labels.ignore_xyxy])).any(1)
    x1, y1, x2, y2 = pieces[(sides.prod(1) * free).argmax()].astype(int)
    return pixels[y1:y2, x1:x2] if free.any() else None
