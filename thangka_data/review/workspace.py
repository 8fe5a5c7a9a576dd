"""The folder that Labelme is shown.

Labelme lists one folder's images by name, and gives each the file of its stem. So the workspace holds numbered links
to the images, beside working copies of their files, and each saved copy is passed on to the real file.
"""

import base64
import os
import shutil
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, Literal

import msgspec
import orjson

from thangka_data.errors import Finding, ThangkaError, error, refusal, warning
from thangka_data.formats import labelme
from thangka_data.formats.dataset_layout import portable_stem
from thangka_data.review.label_files import LabelFile, is_below, may_replace, path_from
from thangka_data.utils.files import exclusive, read_json, size_and_date, write_atomically
from thangka_data.utils.parallel import progress

WORKSPACE = ".thangka-review"
_INDEX = ".index"
_UNMERGED = ".unmerged"  # no command takes such a file for labels
_MOST_COPIED_BYTES = 10**9  # where images cannot be linked


class _Copy(msgspec.Struct):
    file: str  # the real one, from the folder
    image_path: str  # for that file to state
    link: str  # the image's name in the workspace
    embedded: bool  # the image is nowhere but in that file
    file_stamp: str  # of the real file when we last read or wrote it; empty if there is none
    checksum: int | None  # of the copy at that time


class _Index(msgspec.Struct):
    """Kept on disk, so that after a crash the next `annotate` passes on what was left."""

    version: Literal[1] = 1
    copies: dict[str, _Copy] = {}  # by their names


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / WORKSPACE
        self.findings: list[Finding] = []
        self._copies: dict[str, _Copy] = {}
        self._stamps: dict[str, str] = {}  # of the copies that need not be read again

    def fill(self, files: Sequence[LabelFile]) -> None:
        self.path.mkdir()
        copied = 0
        for number, file in enumerate(progress(files, "Opening", len(files)), 1):
            if copied > _MOST_COPIED_BYTES:
                message = f"its images cannot be linked, so only {number - 1:,} were opened; run again for more"
                self.findings.append(warning("limit", message).about(str(self.folder)))
                break
            try:
                copied += self._add(file, str(number).zfill(len(str(len(files)))))
            except ThangkaError as cause:
                self.findings.append(refusal(cause, str(file.path)))
        self._write_index()

    def _add(self, file: LabelFile, number: str) -> int:
        """Returns the bytes that its image takes."""
        below, file_stamp = file.path.relative_to(self.folder), size_and_date(file.path)
        if any("\ud800" <= letter <= "\udfff" for letter in f"{below}{file.image}"):
            raise ThangkaError("its path is not valid Unicode; rename the file or folder", "file-name")
        stem = portable_stem(f"{number} {below.with_suffix('')}")
        document = read_json(file.path) if file_stamp else {}
        link = self.path / f"{stem}{file.image.suffix if file.image else '.png'}"
        if file.image:
            image_path, size = path_from(file.path.parent, file.image), _link_or_copy(file.image.resolve(), link)
        else:
            image_path, size = str(document.get("imagePath") or ""), 0
            link.write_bytes(labelme.embedded_image(document) or b"")
        name, checksum = f"{stem}.json", None
        if document:
            content = _dump(document, link.name)
            (self.path / name).write_bytes(content)
            checksum = zlib.crc32(content)
        self._copies[name] = _Copy(str(below), image_path, link.name, not file.image, file_stamp, checksum)
        self._stamps[name] = size_and_date(self.path / name)
        return size

    def pass_on(self) -> None:
        """Write each copy that was saved since the last call to its real file."""
        for name, copy in self._copies.items():
            # Labelme may be half way through saving, or the real file locked. The next call tries again.
            with suppress(ThangkaError, OSError, orjson.JSONDecodeError, TypeError):
                if (stamp := size_and_date(self.path / name)) not in ("", self._stamps.get(name)):
                    self._save(copy, (self.path / name).read_bytes())
                    self._stamps[name] = stamp

    def _save(self, copy: _Copy, saved: bytes) -> None:
        if zlib.crc32(saved) == copy.checksum:
            return
        document = orjson.loads(saved)
        if copy.embedded:  # Labelme 6 and later drop it
            document["imageData"] = base64.b64encode((self.path / copy.link).read_bytes()).decode()
        file, content = self.folder / copy.file, _dump(document, copy.image_path)
        if size_and_date(file) == copy.file_stamp or may_replace(file):  # `predict` may have run meanwhile
            write_atomically(file, content)
        else:
            write_atomically(unmerged := _unmerged_name(file), content)
            message = f"was changed elsewhere while it was open, and is kept; what Labelme saved is in {unmerged.name}"
            self.findings.append(error("conflict", message).about(str(file)))
            copy.file = str(unmerged.relative_to(self.folder))
        copy.file_stamp, copy.checksum = size_and_date(self.folder / copy.file), zlib.crc32(saved)
        self._write_index()

    def pass_on_deletions(self) -> None:
        """Of Labelme's "Delete File". A copy that vanished along with its image was not deleted by that."""
        for name, copy in self._copies.items():
            file = self.folder / copy.file
            deleted = not (self.path / name).exists() and (self.path / copy.link).exists()
            if deleted and copy.file_stamp and size_and_date(file) == copy.file_stamp:
                file.unlink()
                self.findings.append(warning("deleted", "was deleted in Labelme").about(str(file)))

    def close(self) -> None:
        """Pass on the last changes, and remove the workspace. Whatever cannot be passed on is moved out first."""
        if (self.path / _INDEX).exists():  # else Labelme was never shown it
            self._read_index()
            self._stamps.clear()  # two saves may share a size and a date
            self.pass_on()
            for path in sorted(self.path.rglob("*.json")):
                if path.name not in self._stamps:
                    unmerged = path.rename(_unmerged_name(self.folder / path.name))
                    message = "was saved in Labelme, but could not be written to its painting's file; merge it by hand"
                    self.findings.append(error("conflict", message).about(str(unmerged)))
            (self.path / _INDEX).unlink()
        self._copies.clear()
        shutil.rmtree(self.path, ignore_errors=True)

    def _read_index(self) -> None:
        try:
            index = msgspec.json.decode((self.path / _INDEX).read_bytes(), type=_Index)
        except msgspec.DecodeError as cause:
            raise ThangkaError(f"{self.path} is damaged ({cause}); save what you need of it, and delete it") from None
        self._copies = {
            name: copy for name, copy in index.copies.items() if all(map(is_below, (name, copy.file, copy.link)))
        }

    def _write_index(self) -> None:
        write_atomically(self.path / _INDEX, msgspec.json.encode(_Index(copies=self._copies)))


@contextmanager
def workspace_in(folder: Path) -> Iterator[Workspace]:
    """An empty one, after closing any that an earlier run left behind. A folder has only one at a time."""
    workspace, lock = Workspace(folder), folder / f"{WORKSPACE}.lock"
    with exclusive(lock, f"{folder} is open in another Labelme; close that first"):
        try:
            workspace.close()
            yield workspace
            workspace.pass_on_deletions()
        finally:
            workspace.close()
    with suppress(OSError):
        lock.unlink()


def _link_or_copy(image: Path, link: Path) -> int:
    """Windows allows symbolic links only to some users, and cannot delete a hard link to a read-only file."""
    for make_link in (os.symlink, os.link) if os.access(image, os.W_OK) else (os.symlink,):
        with suppress(OSError):
            make_link(image, link)
            return 0
    shutil.copyfile(image, link)
    return link.stat().st_size


def _dump(document: dict[str, Any], image_path: str) -> bytes:
    return orjson.dumps(document | {"imagePath": image_path}, option=orjson.OPT_INDENT_2)


def _unmerged_name(file: Path) -> Path:
    names = (file.with_name(f"{file.name}{_UNMERGED}{number or ''}") for number in count())
    return next(name for name in names if not os.path.lexists(name))
