"""The folders that training runs write into."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from glob import escape
from pathlib import Path

from thangka_data.errors import ThangkaError
from thangka_data.utils.files import exclusive, new_folder

_LOCK = ".lock"


def numbered_runs(default: Path, holding: str) -> list[Path]:
    """Those of `default`, `default-2`, ... that have the file `holding`."""
    folders = [default, *default.parent.glob(f"{escape(default.name)}-[0-9]*")]
    return [folder for folder in folders if (folder / holding).is_file()]


def newest_run(default: Path, holding: str) -> Path | None:
    return max(numbered_runs(default, holding), key=lambda run: (run / holding).stat().st_mtime_ns, default=None)


def resumed_run(out: Path | None, default: Path, state_name: str) -> Path:
    folder = out or newest_run(default, state_name) or default
    if not (folder / state_name).is_file():
        raise ThangkaError(f"{folder} holds no run to resume; leave out --resume, or name the run with --out")
    return folder


@contextmanager
def run_folder(out: Path | None, default: Path, state_name: str, resume: bool) -> Iterator[Path]:
    """The sole right to a folder to train in. An earlier run is continued on request, and never overwritten."""
    folder = resumed_run(out, default, state_name) if resume else out or new_folder(default)
    made = not (out and out.exists())
    folder.mkdir(parents=True, exist_ok=True)
    with exclusive(folder / _LOCK, f"{folder}: another run is training in it; name another --out"):
        try:
            if not resume and any(folder.glob("*.safetensors")):
                raise ThangkaError(f"{out} already holds a run; add --resume to continue it, or name another --out")
            yield folder
        finally:
            if made and [path.name for path in folder.iterdir()] == [_LOCK]:  # it came to nothing
                with suppress(OSError):  # Windows keeps an open file
                    (folder / _LOCK).unlink()
                    folder.rmdir()
