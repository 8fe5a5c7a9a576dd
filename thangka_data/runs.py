"""The folders that training runs write into."""

from glob import escape
from pathlib import Path

from thangka_data.errors import ThangkaError
from thangka_data.files import unused_path


def newest_run(default: Path, holding: str) -> Path | None:
    """Of `default`, `default-2`, ..., the folder whose file `holding` was written last."""
    folders = [default, *default.parent.glob(f"{escape(default.name)}-[0-9]*")]
    files = [folder / holding for folder in folders if (folder / holding).is_file()]
    return max(files, key=lambda file: file.stat().st_mtime_ns).parent if files else None


def run_folder(out: Path | None, default: Path, state_name: str, resume: bool) -> Path:
    """Where to train. An earlier run is continued on request, and never overwritten."""
    if resume:
        folder = out or newest_run(default, state_name) or default
        if not (folder / state_name).is_file():
            raise ThangkaError(f"{folder} holds no run to resume; leave out --resume, or name the run with --out")
        return folder
    if out and any(out.glob("*.safetensors")):
        raise ThangkaError(f"{out} already holds a run; add --resume to continue it, or name another --out")
    return out or unused_path(default)
