"""What a dataset remembers between runs: which files are ours, and where each painting was put."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, TypedDict

import msgspec

from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import MANIFEST, SPLITS

VERSION = 1
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


@dataclass(slots=True)
class Record:
    """It outlives its painting, so one that is left out for a while comes back to the same split."""

    source: str  # a hash of where its labels come from
    digest: str
    stem: str  # the source's
    name: str = ""  # its file's in the dataset
    split: str = ""
    pinned: bool = False
    just_moved: bool = False  # by the user, since the last run
    columns: dict[str, str] = field(default_factory=dict)  # its group, and whatever else users add to splits.csv


@dataclass
class Manifest:
    shares: dict[str, Share] = field(default_factory=lambda: {"val": 0.1, "test": 0.1})
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
    files: dict[str, list[str]] = field(default_factory=dict)  # what each was made from, and its size and date then
    records: list[Record] = field(default_factory=list)
    findings: list[list[str]] = field(default_factory=list)  # of the last conversion: kind and line

    def dump(self) -> bytes:
        return msgspec.json.encode({"version": VERSION, **vars(self)})


class _Header(TypedDict):
    version: int


def load_manifest(root: Path) -> Manifest:
    path = root / MANIFEST
    if not path.exists():
        return Manifest()
    try:
        data = path.read_bytes()
        if msgspec.json.decode(data, type=_Header)["version"] > VERSION:
            raise ThangkaError(f"{root} was written by a newer thangka; upgrade it")
        manifest = msgspec.json.decode(data, type=Manifest)
        if manifest.shares.keys() != {"val", "test"} or not {r.split for r in manifest.records} <= set(SPLITS):
            raise ValueError
        return manifest
    except (ValueError, msgspec.DecodeError):
        raise ThangkaError(f"{path} is damaged; restore it, or convert into another --out") from None
