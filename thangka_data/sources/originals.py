"""Labelme 5 embeds a copy of a JPEG at quality 75. The original is better, if it still shows the same."""

import os
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np

from thangka_data.errors import ThangkaError
from thangka_data.imaging.images import ImageInfo, probe
from thangka_data.sources.locate import labelme_image

_QUALITY_75 = bytes.fromhex("ffdb0043000806060706050807")  # how its first quantisation table starts
_HEADER_BYTES = 1024
_MOST_DIFFERENCE = 10  # in grey levels, between the means of two 8×8 blocks


def original_of(embedded: bytes, label_file: str, stated: str) -> str | None:
    """The image file to use in place of `embedded`. Labels are in its upright frame."""
    with suppress(ThangkaError, OSError, cv2.error):
        if embedded.startswith(b"\xff\xd8") and (copy := probe(embedded)).orientation == 1:
            path = labelme_image(label_file, stated, copy.size_wh)[0]
            original, size = probe(path), os.path.getsize(path)
            is_better = size != len(embedded) and (size > len(embedded) or _QUALITY_75 in embedded[:_HEADER_BYTES])
            if is_better and original.size_wh == copy.size_wh and _look_alike(embedded, Path(path), original):
                return path
    return None


def _look_alike(embedded: bytes, path: Path, original: ImageInfo) -> bool:
    """By the values as stored, since the copy has lost its colour profile."""
    same_blocks = original.jpeg and original.orientation == 1
    flag = cv2.IMREAD_REDUCED_GRAYSCALE_8 if same_blocks else cv2.IMREAD_GRAYSCALE
    first, second = (cv2.imdecode(np.frombuffer(data, np.uint8), flag) for data in (embedded, path.read_bytes()))
    if first is None or second is None or first.shape != second.shape:
        return False
    if not same_blocks:
        first, second = (
            cv2.resize(grey, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA) for grey in (first, second)
        )
    return bool(cv2.absdiff(first, second).max() <= _MOST_DIFFERENCE)
