"""Pictures for people: skeletons over paintings, contact sheets and training curves."""

import io
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from PIL import ExifTags, Image

from thangka_data.core.annotation import VISIBLE, Annotation
from thangka_data.core.figures import FigureSummary, summarise_figures
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import JPEG_QUALITY, encode_image, fitted_size, resize, size_of
from thangka_data.imaging.limits import open_within_limits
from thangka_data.utils.files import open_regular, write_atomically
from thangka_data.utils.report import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PART_COLOURS = [(255, 225, 25), (255, 255, 255), (0, 255, 255), (120, 255, 60), (255, 90, 255), (255, 150, 40)]
_INK, _PAPER, _ALERT = (0, 0, 0), (255, 255, 255), (230, 0, 0)
_FONT, _FONT_SCALE, _LINE_HEIGHT = cv2.FONT_HERSHEY_SIMPLEX, 0.55, 24
_MOST_CAPTIONS = 40
_GAP = 4
_PREVIEW_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_PREVIEW_MARK = "thangka preview"


def draw_skeletons(pixels: np.ndarray, annotation: Annotation, schema: Schema, side: int = 480) -> np.ndarray:
    """A copy of the painting with its limbs drawn on. Hidden joints are hollow; thin lines join limbs at the neck."""
    canvas = resize(pixels, fitted_size(size_of(pixels), side)).copy()
    annotation = annotation.resized(size_of(canvas))
    width = max(1, round(side / 320))
    for box in annotation.ignore_xyxy.round().astype(int).tolist():
        cv2.rectangle(canvas, box[:2], box[2:], (128, 128, 128), 1)
    limbs = list(
        zip(
            annotation.classes.tolist(),
            annotation.figures.tolist(),
            annotation.boxes_xyxy.round().astype(int).tolist(),
            annotation.keypoints.astype(int).tolist(),
        )
    )
    necks = {
        figure: joint[:2]
        for part, figure, _, joints in limbs
        if schema.parts[part].role == "body"
        for joint in joints
        if joint[2]
    }
    for part, figure, box, joints in limbs:
        colour = PART_COLOURS[part % len(PART_COLOURS)]
        cv2.rectangle(canvas, box[:2], box[2:], colour, 1)
        placed = [joint for joint in joints if joint[2]]
        if placed and figure in necks:
            root = placed[-1] if schema.parts[part].role == "face" else placed[0]
            cv2.line(canvas, necks[figure], root[:2], (255, 255, 255), 1, cv2.LINE_AA)
        for start, end in schema.parts[part].bones:
            if joints[start][2] and joints[end][2]:
                cv2.line(canvas, joints[start][:2], joints[end][:2], _INK, width + 2, cv2.LINE_AA)
                cv2.line(canvas, joints[start][:2], joints[end][:2], colour, width, cv2.LINE_AA)
        for x, y, visibility in placed:
            cv2.circle(canvas, (x, y), width + 2, _INK, -1, cv2.LINE_AA)
            cv2.circle(canvas, (x, y), width + 1, colour, -1 if visibility == VISIBLE else 1, cv2.LINE_AA)
    return canvas


def draw_figures(pixels: np.ndarray, annotation: Annotation, schema: Schema, side: int) -> np.ndarray:
    """Skeletons, with a number on each figure. Its counts and score stand below the painting, and so hide nothing."""
    canvas = draw_skeletons(pixels, annotation, schema, side)
    annotation = annotation.resized(size_of(canvas))
    figures = summarise_figures(annotation, schema)
    is_body = np.isin(annotation.classes, schema.with_role("body"))
    tags = {}
    for figure in figures[:_MOST_CAPTIONS]:
        bodies = annotation.boxes_xyxy[is_body & (annotation.figures == figure.number)]
        x1, y1, x2, y2 = bodies[0] if len(bodies) else figure.box_xyxy
        tags[figure.number] = round((x1 + x2) / 2), round((y1 + y2) / 2)
    _draw_numbers(canvas, tags, _INK)
    lines = [_describe(figure) for figure in figures[:_MOST_CAPTIONS]] or ["No figure was found."]
    if len(figures) > _MOST_CAPTIONS:
        lines.append(f"... and {len(figures) - _MOST_CAPTIONS} more")
    return captioned(canvas, lines)


def _describe(figure: FigureSummary) -> str:
    counts = ", ".join(counted(number, part) for part, number in figure.counts.items())
    score = "" if figure.score is None else f"; score {figure.score:.2f}"
    return f"Figure {figure.number}: {counts}{score}"


def mark_boxes(canvas: np.ndarray, boxes_xyxy: np.ndarray) -> None:
    """Numbered from 1, in red on white, which stands out on a red painting too."""
    tags = {}
    for number, (x1, y1, x2, y2) in enumerate(boxes_xyxy.round().astype(int).tolist(), 1):
        cv2.rectangle(canvas, (x1, y1), (x2, y2), _PAPER, 4)
        cv2.rectangle(canvas, (x1, y1), (x2, y2), _ALERT, 2)
        tags[number] = (x1 + x2) // 2, max(y1, _LINE_HEIGHT) - _LINE_HEIGHT // 2
    _draw_numbers(canvas, tags, _ALERT)


def _draw_numbers(canvas: np.ndarray, places: Mapping[int, tuple[int, int]], colour: tuple[int, int, int]) -> None:
    """One that would cover another moves aside, as those of embracing figures would."""
    taken: list[tuple[int, int]] = []
    for number, (x, y) in places.items():
        step = _GAP if 2 * x < canvas.shape[1] else -_GAP
        while any(max(abs(x - other_x), abs(y - other_y)) < _LINE_HEIGHT for other_x, other_y in taken):
            x += step
        taken.append((x, y))
        (width, height), _ = cv2.getTextSize(str(number), _FONT, _FONT_SCALE, 1)
        left, bottom = x - width // 2, y + height // 2
        cv2.rectangle(canvas, (left - _GAP, bottom - height - _GAP), (left + width + _GAP, bottom + _GAP), colour, -1)
        cv2.putText(canvas, str(number), (left, bottom), _FONT, _FONT_SCALE, _PAPER, 1, cv2.LINE_AA)


def captioned(picture: np.ndarray, lines: Sequence[str]) -> np.ndarray:
    """With the lines on a white band below it, shrunk if they are wider than the picture."""
    width = max(picture.shape[1], *(cv2.getTextSize(line, _FONT, _FONT_SCALE, 1)[0][0] + 2 * _GAP for line in lines))
    band = np.full((len(lines) * _LINE_HEIGHT + 2 * _GAP, width, 3), _PAPER, np.uint8)
    for row, line in enumerate(lines, 1):
        cv2.putText(band, line, (_GAP, row * _LINE_HEIGHT - _GAP), _FONT, _FONT_SCALE, _INK, 1, cv2.LINE_AA)
    height = max(1, len(band) * picture.shape[1] // width)
    return np.vstack([picture, resize(band, (picture.shape[1], height))])


def contact_sheet(pictures: Sequence[np.ndarray], columns: int, side: int = 480) -> np.ndarray:
    tiles = [resize(picture, fitted_size(size_of(picture), side)) for picture in pictures]
    width, height = (max(sides) + _GAP for sides in zip(*map(size_of, tiles)))
    columns = min(columns, len(tiles))
    sheet = np.full((math.ceil(len(tiles) / columns) * height, columns * width, 3), 255, np.uint8)
    for index, tile in enumerate(tiles):
        top = index // columns * height
        left = index % columns * width
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return sheet


def save_picture(path: Path, pixels: np.ndarray) -> None:
    write_atomically(path, encode_image(pixels, path.suffix))


def save_curves(path: Path, history: Sequence[Mapping[str, float]], across: str) -> None:
    """One small plot for each quantity in the rows of `history`, against the quantity `across`."""
    from matplotlib.figure import Figure

    names = [name for name in dict.fromkeys(name for row in history for name in row) if name != across]
    rows = math.ceil(len(names) / 4)
    figure = Figure(figsize=(12, 2.4 * rows))
    figure.subplots_adjust(0.05, 0.2 / rows, 0.99, 1 - 0.12 / rows, 0.25, 0.5)
    for index, name in enumerate(names):
        axes = figure.add_subplot(rows, 4, index + 1, title=name, xlabel=across)
        measured = [row for row in history if name in row]
        axes.plot([row[across] for row in measured], [row[name] for row in measured], marker=".")
    save_figure(path, figure)


def save_preview(path: Path, pixels: np.ndarray) -> None:
    """To a name that the user gave. It replaces an earlier preview, and never a painting."""
    if path.suffix.lower() not in _PREVIEW_FORMATS:
        raise ThangkaError(f"{path} is no name for a picture; end it in .png or .jpg")
    if path.exists() and not _is_preview(path):
        raise ThangkaError(f"{path} exists and is no preview; name a new file to draw into")
    mark = Image.Exif()
    data = io.BytesIO()
    mark[ExifTags.Base.Software] = _PREVIEW_MARK
    Image.fromarray(pixels).save(data, _PREVIEW_FORMATS[path.suffix.lower()], exif=mark, quality=JPEG_QUALITY)
    write_atomically(path, data.getvalue())


def _is_preview(path: Path) -> bool:
    with suppress(OSError, ThangkaError), open_regular(path) as file, open_within_limits(file) as image:
        return bool(image.getexif().get(ExifTags.Base.Software) == _PREVIEW_MARK)
    return False


def save_figure(path: Path, figure: "Figure") -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=90)
    write_atomically(path, picture.getvalue())
