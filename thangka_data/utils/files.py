"""Reading and writing whole files."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, BinaryIO

import orjson

from thangka_data.errors import ThangkaError

StrPath = str | os.PathLike[str]
_ENCODING_ADVICE = "save it as UTF-8, or name its encoding with --encoding (such as gbk or utf-16)"


def write_atomically(path: Path, data: bytes) -> None:
    """Leave either the old file or the whole new one, whenever the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.partial")
    try:
        partial.write_bytes(data)
        os.replace(partial, path)
    except OSError as cause:
        raise OSError(cause.errno, cause.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def stamp_of(path: StrPath) -> str:
    """Changes whenever the file does, even if a tool sets its date back."""
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def size_and_date(path: StrPath) -> str:
    """Empty if there is no such file. Unlike `stamp_of`, it survives a rename."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def located(path: Path) -> Path:
    """Absolute, with links resolved in all but its own name."""
    return Path(os.path.realpath(path)) if path.name in ("", "..") else Path(os.path.realpath(path.parent), path.name)


def short_hash(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=10).hexdigest()


def open_regular(path: StrPath) -> BinaryIO:
    if not stat.S_ISREG(os.stat(path).st_mode):  # a pipe or a device would be read for ever
        raise ThangkaError("is no ordinary file; move it away", "unreadable")
    return open(path, "rb")


def read_text(path: StrPath, encoding: str = "utf-8", advice: str = _ENCODING_ADVICE) -> str:
    try:
        with open_regular(path) as file:
            return file.read().decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise ThangkaError(f"is not {encoding} text; {advice}", "encoding") from None


def read_json(path: StrPath, encoding: str = "utf-8") -> Any:
    text = read_text(path, encoding)
    try:
        return orjson.loads(text)  # refuses NaN, and nesting deeper than 1,024
    except orjson.JSONDecodeError as cause:
        raise ThangkaError(
            f"is not valid JSON ({cause.msg}, line {cause.lineno}); save it again, or check --encoding", "json"
        ) from None


def walk(root: StrPath) -> Iterator[tuple[str, list[str]]]:
    """Each folder under `root` with its sorted file names. Hidden entries are passed over; links are followed once."""

    def fail(cause: OSError) -> None:
        raise cause  # a folder that is skipped in silence would look like deleted paintings

    seen = set()
    for folder, subfolders, names in os.walk(root, onerror=fail, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith(".") and name != "__MACOSX")
        yield folder, sorted(name for name in names if not name.startswith("."))


def new_folder(path: Path) -> Path:
    """Makes `path`, or the first of `path-2`, `path-3`, ... that nobody has made."""
    path.parent.mkdir(parents=True, exist_ok=True)
    candidate, number = path, 1
    while True:
        with suppress(FileExistsError):
            candidate.mkdir()
            return candidate
        number += 1
        candidate = path.with_name(f"{path.name}-{number}")


@contextmanager
def exclusive(lock_file: Path, if_taken: str) -> Iterator[None]:
    from filelock import FileLock, Timeout  # it imports asyncio

    lock = FileLock(lock_file, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise ThangkaError(if_taken) from None
    try:
        yield
    finally:
        lock.release()
