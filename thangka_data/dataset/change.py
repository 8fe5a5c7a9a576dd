"""Changing a dataset all at once: new files are written to a staging folder, and then renamed into place."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import msgspec

from thangka_data.dataset import journal
from thangka_data.dataset.card import DATASET_FILES, Labels, data_card, labels_of
from thangka_data.dataset.content_hash import Digests, hash_after_change
from thangka_data.dataset.edits import checksum, checksum_of
from thangka_data.dataset.folder import PackedSplit
from thangka_data.dataset.manifest import Files, Manifest
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import (
    AUGMENTED,
    EDITABLE,
    MANIFEST,
    README,
    SPARE_CARD,
    SPLITS,
    WORK_FOLDER,
    coco_file,
    folders_of,
)
from thangka_data.utils.files import size_and_date

_SPARE_BYTES = 20 * 2**20


def require_ours(root: Path, paths: Iterable[str], owned: Files) -> None:
    for path in paths:
        if path not in owned and os.path.lexists(f"{root}/{path}"):
            raise ThangkaError(f"{root / path} was not written by thangka; move it, or name another --out")


class Change:
    """Use it while `changing`. `stamps` are the `editable_stamps` from before anything was read.

    Of unfinished changes, only one with the same `token` keeps its staged files.
    """

    def __init__(self, root: Path, splits: Iterable[str], stamps: dict[str, str], token: str = "") -> None:
        self.root = root
        self.stamps = stamps
        self.unchanged = dict[str, int]()  # the checksums of files that need not be written
        self.digests = Digests()  # of staged images, where they are known already
        self.staging = root / WORK_FOLDER / f"staging-{token}"
        for old in self.staging.parent.glob("staging-*"):
            if not token or old != self.staging:
                shutil.rmtree(old)
        self.make_folders(splits)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.abandon()

    def make_folders(self, splits: Iterable[str]) -> None:
        for folder in folders_of(splits):
            (self.staging / folder).mkdir(parents=True, exist_ok=True)

    def require_space(self, needed: int) -> None:
        free = shutil.disk_usage(self.root).free
        if needed + _SPARE_BYTES > free:
            raise ThangkaError(
                f"{self.root}: about {(needed + _SPARE_BYTES) >> 20:,} MB are needed but {free >> 20:,} MB are free; "
                "make room, or convert with --max-side or another --out"
            )

    def write(self, path: str, pieces: Iterable[bytes]) -> None:
        with open(self.staging / path, "wb") as file:
            file.writelines(pieces)

    def write_all(self, contents: dict[str, bytes]) -> None:
        for path, content in contents.items():
            self.write(path, [content])

    def write_if_different(self, path: str, content: bytes) -> None:
        """A file that is open in a spreadsheet cannot be replaced on Windows."""
        if not (self.root / path).is_file() or (self.root / path).read_bytes() != content:
            self.write(path, [content])
        else:
            self.unchanged[path] = checksum_of([content])

    def commit(self, manifest: Manifest, files: Files, labels: Labels | None = None) -> None:
        """`files` are all that the dataset is to have, less its card. The manifest is brought up to date, and written.

        `labels` are read from the COCO files if they are not given.
        """
        files = {path: made for path, made in files.items() if path not in (README, SPARE_CARD)}

        def folder_of(path: str) -> Path:
            return self.staging if path not in files or os.path.exists(f"{self.staging}/{path}") else self.root

        manifest.content_hash = hash_after_change(self.root, lambda path: f"{folder_of(path)}/{path}", self.digests)
        card = self._place_of_card(manifest)
        if labels is None:
            folders = {split: folder_of(coco_file(split)) for split in (*SPLITS, AUGMENTED)}
            present = [split for split in folders if split == "train" or (folders[split] / coco_file(split)).is_file()]
            labels = labels_of({split: PackedSplit(folders[split], split) for split in present})
        self.write_if_different(card, data_card(labels, manifest, DATASET_FILES).encode())
        files[card] = ()
        require_ours(self.root, files, manifest.files)
        removals = [path for path in manifest.files if path not in files]
        staged = [path for path in (*EDITABLE, README) if (self.staging / path).exists()]
        manifest.files = files
        manifest.checksums = {path: crc for path, crc in manifest.checksums.items() if path in files}
        manifest.checksums |= {path: checksum(self.staging / path) for path in staged} | self.unchanged
        self.write(MANIFEST, [msgspec.json.encode(manifest)])
        guarded = {path: stamp for path, stamp in self.stamps.items() if path in staged or path not in files}
        journal.commit(self.root, journal.Journal(self.staging.name, removals, guarded))

    def _place_of_card(self, manifest: Manifest) -> str:
        """A README that we did not write, or that someone has edited, is the user's."""
        path = self.root / README
        stamp = size_and_date(path)
        is_ours = README in manifest.files and path.is_file() and checksum(path) == manifest.checksums.get(README)
        if is_ours or not os.path.lexists(path):
            self.stamps = self.stamps | {README: stamp}
            return README
        manifest.files.pop(README, None)
        return SPARE_CARD

    def abandon(self) -> None:
        if not journal.is_pending(self.root):
            shutil.rmtree(self.staging, ignore_errors=True)
