"""Finding cloth that nobody has outlined: what hides both ends of a bone is most often a robe."""

import cv2
import numpy as np

from textures.cutting import LEAST_SIDE
from thangka_data.core.annotation import HIDDEN, VISIBLE, Annotation, contains, intersections
from thangka_data.core.schema import Schema

_SIDE = 0.4  # in lengths of the bone
_PLACES = np.array([0.35, 0.55, 0.75])[:, None]  # along it
_MOST_UNEVEN = 14.0  # grey levels between the ninths of a swatch
_LEAST_FROM_SKIN = 45.0  # in RGB


def swatch_boxes(annotation: Annotation, schema: Schema) -> np.ndarray:
    """(N, 4) squares on hidden bones. None holds a visible joint, or touches a face or another figure's trunk."""
    is_face = np.isin(annotation.classes, schema.with_role("face"))
    is_body = np.isin(annotation.classes, schema.with_role("body"))
    visible = annotation.keypoints[annotation.keypoints[..., 2] == VISIBLE]
    found = [np.zeros((0, 4))]
    for row in np.flatnonzero(np.isin(annotation.classes, schema.with_role("limb"))):
        in_the_way = annotation.boxes_xyxy[is_face | (is_body & (annotation.figures != annotation.figures[row]))]
        for bone in schema.parts[annotation.classes[row]].bones:
            start, end = annotation.keypoints[row, list(bone)]
            half = _SIDE * np.hypot(*(end - start)[:2]) / 2
            if start[2] == end[2] == HIDDEN and 2 * half >= LEAST_SIDE:
                centres = start[:2] + _PLACES * (end - start)[:2]
                boxes = np.hstack([centres - half, centres + half])
                is_free = ~intersections(boxes, in_the_way).any(1) & ~contains(boxes[:, None], visible).any(1)
                on_canvas = contains(np.array([0, 0, *annotation.size_wh]), boxes.reshape(-1, 2, 2)).all(1)
                found.append(boxes[is_free & on_canvas])
    return np.concatenate(found)


def best_swatch(
    pixels: np.ndarray, boxes_xyxy: np.ndarray, annotation: Annotation, schema: Schema
) -> np.ndarray | None:
    """The most even of them, unless all cross an edge or have the colour of a face."""
    faces = annotation.boxes_xyxy[np.isin(annotation.classes, schema.with_role("face"))]
    skins = [np.median(face, (0, 1)) for face in _crops(pixels, faces)]
    best, least = None, _MOST_UNEVEN
    for swatch in _crops(pixels, boxes_xyxy):
        ninths = cv2.resize(swatch, (3, 3), interpolation=cv2.INTER_AREA).reshape(9, 3)
        unevenness = ninths.std(0).max()
        if unevenness < least and all(np.linalg.norm(ninths.mean(0) - skin) > _LEAST_FROM_SKIN for skin in skins):
            best, least = swatch, unevenness
    return best


def _crops(pixels: np.ndarray, boxes_xyxy: np.ndarray) -> list[np.ndarray]:
    crops = [pixels[y1:y2, x1:x2] for x1, y1, x2, y2 in boxes_xyxy.clip(0).astype(int)]
    return [crop for crop in crops if crop.size]
