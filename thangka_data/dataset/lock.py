"""Who may use a dataset: any number of readers, or one command that changes it.

The lock is that of an empty SQLite database. It can be shared, on Windows too and on a read-only file, and it ends
with its process, whatever workers that has forked.
"""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from thangka_data.dataset import journal
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import MANIFEST, WORK_FOLDER

_LOCK, _UNTRAINED = f"{WORK_FOLDER}/lock", f"{WORK_FOLDER}/untrained"


@contextmanager
def _holding(root: Path, statements: str, if_taken: str) -> Iterator[None]:
    with closing(sqlite3.connect(root / _LOCK, timeout=0, isolation_level=None)) as database:
        try:
            database.executescript(statements)
        except sqlite3.OperationalError as cause:
            if cause.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise ThangkaError(f"{root}: {if_taken}") from None
            raise
        yield


@contextmanager
def changing(root: Path) -> Iterator[None]:
    """The sole right to a dataset, with any half-done change finished."""
    made = [folder for folder in (root / WORK_FOLDER, root) if not folder.exists()]
    (root / WORK_FOLDER).mkdir(parents=True, exist_ok=True)
    if_taken = "another thangka command, such as train, is using it; wait for that"
    with ExitStack() as held:
        try:
            held.enter_context(_holding(root, "PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE", if_taken))
        except sqlite3.Error as cause:
            raise ThangkaError(f"{root / _LOCK} cannot be locked ({cause}); check its rights, or delete it") from None
        try:
            if journal.is_pending(root):
                journal.roll_forward(root)
            yield
        finally:
            if made and not journal.is_pending(root) and not (root / MANIFEST).exists():
                held.close()  # a first run that came to nothing leaves nothing
                shutil.rmtree(root / WORK_FOLDER, ignore_errors=True)
                for folder in made[1:]:
                    with suppress(OSError):
                        folder.rmdir()


@contextmanager
def reading(root: Path, training: bool = False) -> Iterator[None]:
    """No command changes the dataset meanwhile. Others may read it."""
    finish_interrupted(root)
    if_taken = "another thangka command is changing it; wait for that"
    with ExitStack() as held:
        if (root / MANIFEST).exists():
            with suppress(OSError, sqlite3.Error):  # a read-only copy may have come without its lock
                (root / WORK_FOLDER).mkdir(exist_ok=True)
                held.enter_context(_holding(root, "BEGIN; SELECT * FROM sqlite_master", if_taken))
        if training:
            note_training(root)
        yield


def finish_interrupted(root: Path) -> None:
    """For readers. It writes nothing unless a change was cut off."""
    if journal.is_pending(root):
        with changing(root):
            pass


def note_training(root: Path) -> None:
    """From now on, what is in `train` counts as seen by a model."""
    with suppress(OSError):
        (root / _UNTRAINED).unlink()


def note_conversion(root: Path) -> None:
    (root / _UNTRAINED).touch()


def trained_since_conversion(root: Path) -> bool:
    """In doubt, as when the work folder was deleted, it was. Ultralytics leaves a cache of the labels that it read."""
    if not (root / _UNTRAINED).exists():
        return True
    converted = (root / _UNTRAINED).stat().st_mtime_ns
    caches = [*root.glob("labels/*.cache"), *root.glob("*/labels/*.cache")]
    return any(cache.stat().st_mtime_ns >= converted for cache in caches)
