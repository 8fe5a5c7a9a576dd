"""What a dataset remembers between runs: its sources and options, which files are ours, and each painting's split."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from thangka_data.dataset.stored_findings import StoredFinding
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import MANIFEST, SPLITS, VERSION

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
PathText = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]
Files = dict[str, tuple[str, ...]]  # by path: a hash of what it was made from, and its size and date then
_Signature = Annotated[str, msgspec.Meta(pattern=r"^([0-9a-f]{64})?\Z")]


class Row(msgspec.Struct, omit_defaults=True, gc=False):
    """A painting's row in splits.csv, and what it is known by. The row outlives its painting's stay in the dataset."""

    name: str  # of its image in the dataset
    split: str
    state: Literal["present", "left out", "dropped"] = "present"  # a dropped row is remembered, but not listed
    pinned: bool = False
    moved_from: str = ""  # where its image still lies, if the user has changed its split since the last run
    provisional: bool = False  # it is in train only for want of review, and no model has trained on it
    columns: dict[str, str] = {}  # its group, and whatever else users add to splits.csv
    source: PathText = ""  # one of the manifest's sources; empty if format 1 did not say
    source_file: str = ""  # its label file, from that source's name down
    stem: str = ""  # of the source's image
    label_key: str = ""  # a hash of where its labels come from
    image_key: str = ""  # of its image in the cache
    digest: str = ""
    signature: _Signature = ""

    @property
    def stored_split(self) -> str:
        return self.moved_from or self.split


class Settings(msgspec.Struct, frozen=True):
    """The options of `convert` that hold until they are given again."""

    val: Share = 0.1
    test: Share = 0.1
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
    schema: Any = None  # the document; None for the built-in one
    schema_file: PathText = ""
    encoding: str = "utf-8"
    max_side: Annotated[int, msgspec.Meta(ge=0)] = 0  # 0 for no limit
    mask_ignored: bool = False
    unreviewed: bool = False


class Splitting(msgspec.Struct):
    """For the data card: how the last conversion came by its splits."""

    stated: int  # images in the split that their source states
    drawn: tuple[Annotated[str, msgspec.Meta(pattern=r"^(val|test)\Z")], ...]
    copied: int  # paintings that have copies
    fast: bool
    unreviewed: int


class Manifest(msgspec.Struct):
    """Its paths are relative to the dataset, so they name no folder above those that it shares with its sources."""

    version: int = VERSION
    sources: list[PathText] = []
    settings: Settings = Settings()
    files: Files = {}
    checksums: dict[str, int] = {}  # of the files that people edit, as we wrote them
    columns: list[str] = []  # the users' own, in splits.csv
    rows: list[Row] = []
    findings: list[StoredFinding] = []  # of the last conversion
    splitting: Splitting | None = None
    augment_options: dict[str, Any] = {}  # with which the augmented copies were made
    content_hash: str = ""


class Summary(msgspec.Struct):
    """The part of a manifest that is quick to read."""

    version: int
    checksums: dict[str, int] = {}


class _RowV1(msgspec.Struct):
    source: str
    digest: str
    stem: str
    name: str
    split: str
    pinned: bool
    columns: dict[str, str]


class _ManifestV1(msgspec.Struct):
    shares: dict[str, Share]
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
    files: Files
    records: list[_RowV1]
    findings: list[StoredFinding]


def load_summary(root: Path) -> Summary:
    try:
        summary = msgspec.json.decode((root / MANIFEST).read_bytes(), type=Summary)
    except (ValueError, msgspec.DecodeError):
        raise _damaged(root) from None
    if summary.version > VERSION:
        raise ThangkaError(f"{root} was written by a newer thangka; upgrade it")
    return summary


def load_manifest(root: Path) -> Manifest:
    """One of version 1 keeps that number until `migration.load_upgraded` has filled in the rest."""
    if not (root / MANIFEST).exists():
        return Manifest()
    version, data = load_summary(root).version, (root / MANIFEST).read_bytes()
    try:
        if version < VERSION:
            manifest = _from_version_1(msgspec.json.decode(data, type=_ManifestV1))
        else:
            manifest = msgspec.json.decode(data, type=Manifest)
    except (KeyError, ValueError, msgspec.DecodeError):
        raise _damaged(root) from None
    if not {row.split for row in manifest.rows} <= set(SPLITS):
        raise _damaged(root)
    return manifest


def _damaged(root: Path) -> ThangkaError:
    return ThangkaError(f"{root / MANIFEST} is damaged; restore it, or convert into another --out")


def _from_version_1(old: _ManifestV1) -> Manifest:
    """Its records begin with those of the paintings that are present. The others had no row."""
    present = sum(path.startswith(tuple(f"images/{split}/" for split in SPLITS)) for path in old.files)
    rows = [
        Row(
            record.name,
            record.split,
            "present" if position < present else "dropped",
            record.pinned,
            columns=record.columns,
            stem=record.stem,
            label_key=record.source,
            digest=record.digest,
        )
        for position, record in enumerate(old.records)
    ]
    settings = Settings(old.shares["val"], old.shares["test"], old.seed)
    return Manifest(1, settings=settings, files=old.files, rows=rows, findings=old.findings)
