"""Bringing labels from the picture that the annotator saw into the upright image as it is now."""

import numpy as np

from thangka_data.core.annotation import Annotation
from thangka_data.core.geometry import transformed
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError, warning
from thangka_data.imaging.images import ImageInfo
from thangka_data.linking.draft import Draft

# For each EXIF orientation, the map from stored to upright coordinates, about the image's centre.
_TURNS = {
    1: [[1, 0], [0, 1]],
    2: [[-1, 0], [0, 1]],
    3: [[-1, 0], [0, -1]],
    4: [[1, 0], [0, -1]],
    5: [[0, 1], [1, 0]],
    6: [[0, -1], [1, 0]],
    7: [[0, -1], [-1, 0]],
    8: [[0, 1], [-1, 0]],
}


def _same_aspect(first_wh: tuple[int, int], second_wh: tuple[int, int]) -> bool:
    """Up to rounding a side of the smaller to whole pixels."""
    small, large = sorted((first_wh, second_wh), key=max)
    scale = max(small) / max(large)
    return all(abs(side * scale - other) < 1.01 for side, other in zip(large, small))


def labelled_frame(draft: Draft, info: ImageInfo) -> tuple[tuple[int, int], bool]:
    """The size of the picture that was labelled, and whether that was the pixels as stored, not turned by EXIF."""
    declared = draft.declared_wh
    if info.orientation == 1 and declared in (None, info.size_wh):
        return info.size_wh, False
    frames = {False: info.size_wh} if info.orientation == 1 else {False: info.size_wh, True: info.stored_wh}
    if declared:
        frames = {stored: size for stored, size in frames.items() if _same_aspect(declared, size)}
        if not frames:
            turned = _same_aspect(declared[::-1], info.size_wh)
            raise ThangkaError(
                "it was labelled at {}×{} but the image is {}×{}; ".format(*declared, *info.size_wh)
                + ("turn the image back" if turned else "restore the image that was labelled"),
                "image-size",
            )
    if len(frames) > 1 and draft.frame == "unknown":
        raise ThangkaError(
            "the image is turned by its EXIF tag, and nothing says whether the labels are; "
            "save the image without the tag, the way up that it was labelled",
            "orientation",
        )
    stored = draft.frame == "stored" if len(frames) > 1 else next(iter(frames))
    if declared and declared != frames[stored]:
        message = "it was labelled at {}×{}; the labels are scaled to the image's {}×{}".format(
            *declared, *frames[stored]
        )
        draft.findings.append(warning("resized-image", message))
    return declared or frames[stored], stored


def to_upright(labelled_wh: tuple[int, int], stored: bool, info: ImageInfo) -> np.ndarray:
    """The 2×3 map from the frame that `labelled_frame` found."""
    turn, size_wh = (
        np.array(_TURNS[info.orientation if stored else 1], float),
        info.stored_wh if stored else info.size_wh,
    )
    return np.column_stack([turn * np.divide(size_wh, labelled_wh), (info.size_wh - turn @ size_wh) / 2])


def upright(annotation: Annotation, info: ImageInfo, stored: bool, schema: Schema) -> Annotation:
    if not stored and annotation.size_wh == info.size_wh:
        return annotation
    return transformed(annotation, to_upright(annotation.size_wh, stored, info), info.size_wh, schema)
