"""The folder of an export. It is replaced whole, and only while it holds nothing but an untouched export."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from thangka_data.dataset.lock import changing
from thangka_data.errors import ThangkaError, UsageError
from thangka_data.formats.dataset_layout import WORK_FOLDER
from thangka_data.utils.files import read_text, short_hash, size_and_date

_RECORD = ".thangka-export"  # a version, and a hash of each file's path, size and date
_VERSION = "1"
_LITTER = (".DS_Store", "Thumbs.db")  # file managers leave these in any folder that is opened


def require_replaceable(out: Path, sources: Sequence[Path]) -> None:
    for source in sources:
        if out.resolve().is_relative_to(source.resolve()) or source.resolve().is_relative_to(out.resolve()):
            raise UsageError(f"{out} overlaps {source}, and sources are never written to; name another --out")
    lines = read_text(out / _RECORD).split() if (out / _RECORD).is_file() else []
    known = set(lines) if lines[:1] == [_VERSION] else set()
    for path, key in _files(out):
        if key not in known:
            raise ThangkaError(f"{out / path} is not as an export left it, and would be lost; name another --out")


@contextmanager
def replacing(out: Path, sources: Sequence[Path]) -> Iterator[Path]:
    """Yields an empty folder, whose files replace those of `out` at the end, if it has any.

    Whatever is put beside that folder is deleted.
    """
    require_replaceable(out, sources)
    with changing(out):
        work = out / WORK_FOLDER / "export"
        shutil.rmtree(work, ignore_errors=True)  # of a run that was killed
        new, old = work / "new", work / "old"
        try:
            new.mkdir(parents=True)
            yield new
            if keys := [key for _, key in _files(new)]:
                require_replaceable(out, sources)
                old.mkdir()
                # The record goes first, with the files of both, so that a run that is cut off here can be repeated.
                (out / _RECORD).write_text("\n".join([_VERSION, *keys, *(key for _, key in _files(out))]))
                for name in set(os.listdir(out)) - {WORK_FOLDER, _RECORD}:
                    (out / name).rename(old / name)
                for name in os.listdir(new):
                    (new / name).rename(out / name)
        finally:
            shutil.rmtree(work, ignore_errors=True)


def _files(root: Path) -> Iterator[tuple[str, str]]:
    """Each one's path, and a key that changes with it."""
    for folder, subfolders, names in os.walk(root):
        below = Path(folder).relative_to(root)
        subfolders[:] = sorted(name for name in subfolders if below / name != Path(WORK_FOLDER))
        links = [name for name in subfolders if os.path.islink(f"{folder}/{name}")]
        for name in sorted({*names, *links} - {_RECORD, *_LITTER}):
            path = (below / name).as_posix()
            yield path, short_hash(f"{path} {size_and_date(f'{folder}/{name}')}")
