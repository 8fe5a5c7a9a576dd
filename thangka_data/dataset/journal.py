"""The point of no return in a change. After it come only renames and deletions, which need no space.

If the command dies meanwhile, the next one finishes them.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import AUGMENTED, SPLITS, WORK_FOLDER, is_in_layout
from thangka_data.utils.files import write_atomically

# Labels come before their images and leave after them: a YOLO trainer takes an image without labels for background.
_FOLDERS = [*(f"{top}/{split}" for top in ("labels", "images") for split in (*SPLITS, AUGMENTED)), "annotations"]


class Journal(msgspec.Struct):
    staging: str  # the name of the folder with the new files
    remove: list[str]


def _path(root: Path) -> Path:
    return root / WORK_FOLDER / "journal.json"


def is_pending(root: Path) -> bool:
    return _path(root).exists()


def commit(root: Path, journal: Journal) -> None:
    write_atomically(_path(root), msgspec.json.encode(journal))
    roll_forward(root)


def roll_forward(root: Path) -> None:
    try:
        journal = msgspec.json.decode(_path(root).read_bytes(), type=Journal)
    except (ValueError, msgspec.DecodeError):
        raise ThangkaError(f"{_path(root)} is damaged; delete its folder and convert again") from None
    staging = root / WORK_FOLDER / Path(journal.staging).name
    for folder in [*_FOLDERS, ""]:
        source, target = staging / folder, root / folder
        if not source.is_dir():
            continue
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            continue
        for name in os.listdir(source):
            if is_in_layout(f"{folder}/{name}".lstrip("/")):
                os.replace(f"{source}/{name}", f"{target}/{name}")
    for path in sorted(filter(is_in_layout, journal.remove)):
        (root / path).unlink(missing_ok=True)
    for top in ("images", "labels"):
        with suppress(OSError):
            (root / top / AUGMENTED).rmdir()  # only if empty
    _path(root).unlink()
    shutil.rmtree(staging, ignore_errors=True)
