"""Changing a dataset all at once: new files are written to a staging folder, and then renamed into place."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from thangka_data.dataset import journal
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import WORK_FOLDER

_SPARE_BYTES = 20 * 2**20


class Change:
    """Use it while `changing`. Of unfinished changes, only one with the same `token` keeps its staged files."""

    def __init__(self, root: Path, splits: Iterable[str], token: str = "") -> None:
        self.root = root
        self.staging = root / WORK_FOLDER / f"staging-{token}"
        for old in self.staging.parent.glob("staging-*"):
            if not token or old != self.staging:
                shutil.rmtree(old)
        for folder in ["annotations", *(f"{top}/{split}" for split in splits for top in ("images", "labels"))]:
            (self.staging / folder).mkdir(parents=True, exist_ok=True)

    def require_space(self, needed: int) -> None:
        free = shutil.disk_usage(self.root).free
        if needed + _SPARE_BYTES > free:
            raise ThangkaError(
                f"{self.root}: about {(needed + _SPARE_BYTES) >> 20:,} MB are needed but {free >> 20:,} MB are free; "
                "make room, or convert with --max-side or another --out"
            )

    def require_ours(self, paths: Iterable[str], owned: Iterable[str]) -> None:
        for path in sorted(set(paths).difference(owned)):
            if os.path.lexists(f"{self.root}/{path}"):
                raise ThangkaError(f"{self.root / path} was not written by thangka; move it, or name another --out")

    def write(self, path: str, pieces: Iterable[bytes]) -> None:
        with open(self.staging / path, "wb") as file:
            file.writelines(pieces)

    def commit(self, removals: Iterable[str]) -> None:
        journal.commit(self.root, journal.Journal(self.staging.name, list(removals)))

    def abandon(self) -> None:
        if not journal.is_pending(self.root):
            shutil.rmtree(self.staging, ignore_errors=True)
