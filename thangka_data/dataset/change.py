"""Changing a dataset all at once.

New files are written to a staging folder. Then a journal is written, and from there on the change consists only of
renames and deletions, which need no space and which the next command finishes if this one dies.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import orjson

from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import AUGMENTED, MANIFEST, SPLITS, WORK_FOLDER, is_in_layout
from thangka_data.utils.files import exclusive, write_atomically

# Labels come before their images and leave after them: a YOLO trainer takes an image without labels for background.
_FOLDERS = [*(f"{top}/{split}" for top in ("labels", "images") for split in (*SPLITS, AUGMENTED)), "annotations"]
_SPARE_BYTES = 20 * 2**20


def _journal(root: Path) -> Path:
    return root / WORK_FOLDER / "journal.json"


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """The sole right to change a dataset, with any half-done change finished."""
    made, held = [folder for folder in (root / WORK_FOLDER, root) if not folder.exists()], False
    (root / WORK_FOLDER).mkdir(parents=True, exist_ok=True)
    try:
        with exclusive(root / WORK_FOLDER / "lock", f"{root}: another thangka command is changing it; wait for that"):
            held = True
            if _journal(root).exists():
                _roll_forward(root)
            yield
    finally:
        # A first run that came to nothing leaves nothing.
        if held and made and not _journal(root).exists() and not (root / MANIFEST).exists():
            shutil.rmtree(root / WORK_FOLDER, ignore_errors=True)
            for folder in made[1:]:
                with suppress(OSError):
                    folder.rmdir()


def settle(root: Path) -> None:
    """For readers. It writes nothing unless a change was cut off."""
    if _journal(root).exists():
        with locked(root):
            pass


def _roll_forward(root: Path) -> None:
    try:
        journal = orjson.loads(_journal(root).read_bytes())
        staging, removals = root / WORK_FOLDER / Path(journal["staging"]).name, list(journal["remove"])
    except (ValueError, KeyError, TypeError):
        raise ThangkaError(f"{_journal(root)} is damaged; delete its folder and convert again") from None
    for folder in [*_FOLDERS, ""]:
        source, target = staging / folder, root / folder
        if not source.is_dir():
            continue
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            source.rename(target)
            continue
        for name in os.listdir(source):
            if is_in_layout(f"{folder}/{name}".lstrip("/")):
                os.replace(f"{source}/{name}", f"{target}/{name}")
    for path in sorted(filter(is_in_layout, removals)):
        (root / path).unlink(missing_ok=True)
    for top in ("images", "labels"):
        with suppress(OSError):
            (root / top / AUGMENTED).rmdir()  # only if empty
    _journal(root).unlink()
    shutil.rmtree(staging, ignore_errors=True)


class Change:
    """Use it while `locked`. Of unfinished changes, only one with the same `token` keeps its staged files."""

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
        write_atomically(_journal(self.root), orjson.dumps({"staging": self.staging.name, "remove": list(removals)}))
        _roll_forward(self.root)

    def abandon(self) -> None:
        if not _journal(self.root).exists():
            shutil.rmtree(self.staging, ignore_errors=True)
