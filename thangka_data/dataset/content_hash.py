"""Naming the version of a dataset by what is in it: its schema, labels, splits, images and augmented copies."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import msgspec
from xxhash import xxh3_128_hexdigest

from thangka_data.formats.dataset_layout import AUGMENTED, SPLITS, WORK_FOLDER, coco_file, image_file
from thangka_data.formats.own_coco import image_names
from thangka_data.utils.files import open_regular, size_and_date

_DIGITS = 16
_CACHE = f"{WORK_FOLDER}/digests-1.msgpack"  # it can be deleted at any time


class Digest(msgspec.Struct, array_like=True, gc=False):
    stamp: str  # the file's size and date when it was read
    value: str


Digests = dict[str, Digest]  # by the image's path in the dataset


def digest_of(content: bytes) -> str:
    """XXH3, since SHA-256 takes longer than copying the image."""
    return xxh3_128_hexdigest(content)


def content_hash(root: Path) -> str:
    """It reads every image. It is the same wherever the folder lies, and whatever the dates of its files."""
    return _hash_contents(lambda path: f"{root}/{path}", {})[0]


def hash_after_change(root: Path, locate: Callable[[str], str], staged: Digests) -> str:
    """`locate` says where each file lies until the change is made. Images are read once, and then remembered."""
    try:
        remembered = msgspec.msgpack.decode((root / _CACHE).read_bytes(), type=Digests)
    except (OSError, ValueError, msgspec.DecodeError):
        remembered = {}
    total, digests = _hash_contents(locate, remembered | staged)
    (root / _CACHE).write_bytes(msgspec.msgpack.encode(digests))
    return total


def _hash_contents(locate: Callable[[str], str], known: Digests) -> tuple[str, Digests]:
    """Also returns the images' digests. Images are read only where `known` is out of date."""
    total, digests = hashlib.sha256(), Digests()
    for split in (*SPLITS, AUGMENTED):
        if not os.path.isfile(file := locate(coco_file(split))):
            continue
        labels = Path(file).read_bytes().replace(b"\r", b"")  # Git on Windows changes the line ends
        total.update(f"{split} {digest_of(labels)}\n".encode())
        for name in image_names(labels):
            path = image_file(split, name)
            digests[path] = _digest(locate(path), known.get(path))
            total.update(f"{digests[path].value}\n".encode())
    return total.hexdigest()[:_DIGITS], digests


def _digest(file: str, known: Digest | None) -> Digest:
    stamp = size_and_date(file)
    if not stamp:
        return Digest("", "missing")
    if known and known.stamp == stamp:
        return known
    with open_regular(file) as image:
        return Digest(stamp, digest_of(image.read()))
