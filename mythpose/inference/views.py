"""The views that a model takes of an image: all of it, tiles of it, and close-ups of its figures."""

import math
from dataclasses import dataclass, replace

import numpy as np

from mythpose.data.framing import FIGURE_SHARE, closeup_side
from mythpose.inference.candidates import Candidates
from mythpose.inference.canvas import canvas_size
from mythpose.models.outputs import BODY, XY
from thangka_data.augment.classic import warp
from thangka_data.core.annotation import Annotation
from thangka_data.core.figures import figure_boxes
from thangka_data.core.geometry import is_mirror
from thangka_data.core.schema import Schema
from thangka_data.imaging.images import Decoded, fitted_size

_MOST_CLOSEUPS = 10
_LEAST_LIMB_SCORE = 0.2
_SHARED_ZOOM = 0.7  # a figure needs no close-up of its own where another's shows it at this share of the size
_LONGEST_SHAPE, _TILE_SHAPE = 2.5, 1.5  # long side over short
_SMALL_FIGURE = 0.2  # of the longer side
_TILE_OVERLAP, _MOST_TILES = 0.3, 24
_EDGE = 3  # pixels of the canvas: a limb this near may be cut off


@dataclass(frozen=True)
class View:
    matrix: np.ndarray  # (2, 3), from the image to the canvas. It only scales, shifts and mirrors
    canvas_wh: tuple[int, int]
    is_closeup: bool = False

    @property
    def zoom(self) -> float:
        return float(self.matrix[1, 1])

    def draw(self, image: Decoded) -> np.ndarray:
        canvas = np.empty((*self.canvas_wh[::-1], 3), np.uint8)
        warp(image.pixels, self.matrix * (image.factor, image.factor, 1), canvas)
        return canvas

    def mirrored(self) -> "View":
        return replace(self, matrix=self.matrix * [[-1], [1]] + [[0, 0, self.canvas_wh[0]], [0, 0, 0]])

    def in_image(self, found: Candidates, schema: Schema) -> Candidates:
        joints = found.joints[:, schema.flips] if is_mirror(self.matrix) else found.joints.copy()
        joints[..., XY] = self._points_in_image(joints[..., XY])
        hints = found.hints.copy()
        hints[:, BODY] = self._points_in_image(hints[:, BODY])
        return found._replace(boxes=self._boxes_in_image(found.boxes), joints=joints, hints=hints)

    def holds(self, boxes_xyxy: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
        """(N,): whether it shows all that the image shows of each box."""
        (inner,) = self._boxes_in_image(np.array([[_EDGE, _EDGE, *np.subtract(self.canvas_wh, _EDGE)]]))
        margin = 2 * _EDGE / self.zoom
        after = (boxes_xyxy[:, :2] >= inner[:2]) | (inner[:2] <= margin)
        before = (boxes_xyxy[:, 2:] <= inner[2:]) | (inner[2:] >= np.subtract(size_wh, margin))
        return (after & before).all(1)

    def _points_in_image(self, points: np.ndarray) -> np.ndarray:
        return (points - self.matrix[:, 2]) / self.matrix.diagonal()

    def _boxes_in_image(self, boxes_xyxy: np.ndarray) -> np.ndarray:
        return np.sort(self._points_in_image(boxes_xyxy.reshape(-1, 2, 2)), 1).reshape(-1, 4)


def whole_view(size_wh: tuple[int, int], imgsz: int, square: bool) -> View:
    """As `on_canvas` lays the fitted image."""
    fitted, canvas_wh = fitted_size(size_wh, imgsz), canvas_size(size_wh, imgsz, square)
    corner = np.subtract(canvas_wh, fitted) // 2
    return View(np.column_stack([np.diag(np.divide(fitted, size_wh)), corner]), canvas_wh)


def tiles(found: Annotation, imgsz: int, square: bool) -> list[View]:
    """For a scroll, or a mural whose figures are all small. There are none unless they would show more pixels."""
    size = np.array(found.size_wh, float)
    boxes = _likely_figures(found)
    if size.max() > _LONGEST_SHAPE * size.min():
        tile = np.minimum(size, max(_TILE_SHAPE * size.min(), size.max() / (_MOST_TILES * (1 - _TILE_OVERLAP))))
    elif size.max() >= 1.5 * imgsz and (boxes[:, 2:] - boxes[:, :2]).max(initial=0) < _SMALL_FIGURE * size.max():
        tile = np.minimum(size, size.max() / (3 - 2 * _TILE_OVERLAP))
    else:
        return []
    counts = np.ceil((size - tile) / (tile * (1 - _TILE_OVERLAP)) - 1e-6).astype(int) + 1
    xs, ys = (np.linspace(side / 2, whole - side / 2, count) for side, whole, count in zip(tile, size, counts))
    canvas_wh = canvas_size((math.ceil(tile[0]), math.ceil(tile[1])), imgsz, square)
    return [_centred(np.array([x, y]), imgsz / tile.max(), canvas_wh) for y in ys for x in xs]


def closeups(found: Annotation, imgsz: int, square: bool) -> list[View]:
    """One for each likely figure, the largest first; then their mirror images, as far as there is room."""
    side = closeup_side(imgsz)
    boxes = _likely_figures(found).round()  # so that rounding in the first look does not change the second
    lengths = (boxes[:, 2:] - boxes[:, :2]).max(1).clip(1)
    views: list[View] = []
    for row in np.argsort(-lengths, kind="stable"):
        box, zoom = boxes[row : row + 1], FIGURE_SHARE * side / lengths[row]
        if not any(view.zoom >= _SHARED_ZOOM * zoom and view.holds(box, found.size_wh) for view in views):
            view = _centred((box[0, :2] + box[0, 2:]) / 2, zoom, (imgsz, imgsz) if square else (side, side))
            views.append(replace(view, is_closeup=True))
    return [*views, *(view.mirrored() for view in views)][:_MOST_CLOSEUPS]


def _likely_figures(found: Annotation) -> np.ndarray:
    """(F, 4) boxes. A lone limb is no figure."""
    assert found.scores is not None
    likely = found.select(found.scores >= _LEAST_LIMB_SCORE)
    return figure_boxes(likely.select(np.bincount(likely.figures)[likely.figures] > 1))


def _centred(centre: np.ndarray, zoom: float, canvas_wh: tuple[int, int]) -> View:
    return View(np.column_stack([zoom * np.eye(2), np.divide(canvas_wh, 2) - zoom * centre]), canvas_wh)
