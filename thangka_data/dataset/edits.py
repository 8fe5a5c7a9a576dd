"""Noticing that someone has edited a dataset's files, so that no edit is overwritten."""

import zlib
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import EDITABLE
from thangka_data.utils.files import open_regular, size_and_date


def checksum(path: Path) -> int:
    with open_regular(path) as file:
        return checksum_of(iter(partial(file.read, 2**20), b""))


def checksum_of(blocks: Iterable[bytes]) -> int:
    """Git on Windows changes the line ends, which is no edit."""
    crc = 0
    for block in blocks:
        crc = zlib.crc32(block.replace(b"\r", b""), crc)
    return crc


def require_unedited(root: Path, paths: Iterable[str], checksums: dict[str, int]) -> None:
    """For the COCO files, which are made from the sources."""
    for path in paths:
        if path in checksums and (root / path).is_file() and checksum(root / path) != checksums[path]:
            raise ThangkaError(
                f"{root / path} was edited, and the edit would be lost; to keep it, make a new dataset with "
                f"`thangka convert {root} --out NEW`; to give it up, delete the file"
            )


def editable_stamps(root: Path) -> dict[str, str]:
    """Taken before the files are read, to tell at the end of a long run whether they were saved meanwhile."""
    return {path: size_and_date(root / path) for path in EDITABLE}
