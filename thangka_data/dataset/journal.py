"""The point of no return in a change. After it come only renames and deletions, which need no space.

If the command dies meanwhile, the next one finishes them.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec

from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import (
    AUGMENTED,
    MASKED,
    SPLITS,
    SPLITS_FILE,
    WORK_FOLDER,
    folders_of,
    is_in_layout,
)
from thangka_data.utils.files import size_and_date, write_atomically

_FOLDERS = folders_of((*SPLITS, AUGMENTED))


class Journal(msgspec.Struct):
    staging: str  # the name of the folder with the new files
    remove: list[str]
    stamps: dict[str, str] = {}  # of the files that people edit and that the change replaces, as they were read


def _path(root: Path) -> Path:
    return root / WORK_FOLDER / "journal.json"


def is_pending(root: Path) -> bool:
    return _path(root).exists()


def commit(root: Path, journal: Journal) -> None:
    _require_unchanged(root, journal.stamps, "nothing was changed, so run the command again")
    write_atomically(_path(root), msgspec.json.encode(journal))
    roll_forward(root)


def roll_forward(root: Path) -> None:
    try:
        journal = msgspec.json.decode(_path(root).read_bytes(), type=Journal)
    except (ValueError, msgspec.DecodeError):
        raise ThangkaError(f"{_path(root)} is damaged; delete its folder and convert again") from None
    staging = root / WORK_FOLDER / Path(journal.staging).name
    waiting = {p: stamp for p, stamp in journal.stamps.items() if (staging / p).exists() or p in journal.remove}
    if SPLITS_FILE in waiting:
        _replace_splits_file(root, staging, waiting.pop(SPLITS_FILE))
    _require_unchanged(root, waiting, "move it away, so that the change can be finished")
    for folder in [*_FOLDERS, ""]:
        _move_files(staging, root, folder)
    for path in sorted(filter(is_in_layout, journal.remove), key=lambda path: "labels/" in path):  # images first
        (root / path).unlink(missing_ok=True)
    optional = [folder for folder in _FOLDERS if folder.startswith(MASKED) or folder.endswith(AUGMENTED)]
    for folder in [*optional, f"{MASKED}/images", f"{MASKED}/labels", MASKED]:
        with suppress(OSError):
            (root / folder).rmdir()  # only if empty
    _path(root).unlink()
    shutil.rmtree(staging, ignore_errors=True)


def _require_unchanged(root: Path, stamps: dict[str, str], advice: str) -> None:
    for path, stamp in stamps.items():
        if size_and_date(root / path) not in (stamp, ""):
            raise ThangkaError(f"{root / path} was saved after thangka had read it; {advice}")


def _replace_splits_file(root: Path, staging: Path, stamp: str) -> None:
    """It goes first. If it was saved meanwhile, or Excel holds it open, the whole change can still be given up."""
    try:
        _require_unchanged(root, {SPLITS_FILE: stamp}, "nothing was changed, so run the command again")
        os.replace(staging / SPLITS_FILE, root / SPLITS_FILE)
    except (ThangkaError, OSError) as cause:
        _path(root).unlink()
        shutil.rmtree(staging, ignore_errors=True)
        if isinstance(cause, ThangkaError):
            raise
        raise ThangkaError(
            f"{root / SPLITS_FILE} cannot be replaced ({cause.strerror}), so nothing was changed; "
            "if it is open in a spreadsheet, save and close it, and run the command again"
        ) from None


def _move_files(staging: Path, root: Path, folder: str) -> None:
    source, target = staging / folder, root / folder
    if not source.is_dir():
        return
    if not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        source.rename(target)
        return
    for name in os.listdir(source):
        if is_in_layout(f"{folder}/{name}".lstrip("/")):
            os.replace(f"{source}/{name}", f"{target}/{name}")
