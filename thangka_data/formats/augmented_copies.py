"""Naming and marking our augmented copies, so that they are known when they come back as a source."""

import os
import re

from thangka_data.formats.dataset_layout import AUGMENTED
from thangka_data.utils.files import open_regular

_MARK = b"thangka augmented copy"
_COMMENT = b"\xff\xfe" + (len(_MARK) + 2).to_bytes(2) + _MARK
_HEADER_BYTES = 1024
_NAME = re.compile(r"(.+)_aug[1-9]\d{0,2}(?:-\d+|_jpg\.rf\.\w+)?")  # also as numbered by us, or renamed by Roboflow


def copy_name(original_name: str, number: int) -> str:
    return f"{os.path.splitext(original_name)[0]}_aug{number + 1}.jpg"


def original_stem(stem: str) -> str | None:
    """If `stem` is named like a copy, that of the painting it would be made from."""
    named = _NAME.fullmatch(stem) if "_aug" in stem else None
    return named[1] if named else None


def marked(jpeg: bytes) -> bytes:
    """With a comment after its first segment, which JFIF wants first."""
    end = 4 + int.from_bytes(jpeg[4:6])
    return b"".join([jpeg[:end], _COMMENT, memoryview(jpeg)[end:]])


def is_copy(image: str | bytes) -> bool:
    """By its mark; those of format 1 have none, and are known by their folder and name."""
    if isinstance(image, bytes):
        return _COMMENT in image[:_HEADER_BYTES]
    with open_regular(image) as file:
        *folders, name = image.split(os.sep)
        in_folder = folders[-2:] == ["images", AUGMENTED] and original_stem(os.path.splitext(name)[0]) is not None
        return in_folder or is_copy(file.read(_HEADER_BYTES))
