"""Recognising paintings from earlier runs, and naming their files."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable

from thangka_data.dataset.manifest import Record
from thangka_data.formats.dataset_layout import portable_stem
from thangka_data.sources.painting import Painting
from thangka_data.utils.files import short_hash

_CLUES: tuple[Callable[[Record], object], ...] = (
    lambda record: (record.source, record.digest),
    lambda record: (record.stem, record.digest),  # the folder was moved
    lambda record: record.digest,  # the file was renamed
    lambda record: record.source,  # the image was retouched
)


def recognise(paintings: list[Painting], remembered: list[Record]) -> tuple[list[Record], list[Record]]:
    """A record for each painting, with its name; and the records of paintings that are now absent."""
    records = [Record(short_hash(p.key), p.digest, portable_stem(p.stem)) for p in paintings]
    unknown = records
    for clue in _CLUES:
        waiting = defaultdict(list)
        for old in reversed(remembered):
            waiting[clue(old)].append(old)
        for record in unknown if waiting else ():
            if matches := waiting.get(clue(record)):
                old = matches.pop()
                record.split, record.columns = old.split, old.columns
                record.pinned, record.just_moved = old.pinned, old.just_moved
                record.name = old.name if _folded(old.stem) == _folded(record.stem) else ""
        unknown = [record for record in unknown if not record.split]
        remembered = [old for matches in waiting.values() for old in matches]
    _name(records, [painting.suffix for painting in paintings])
    return records, remembered


def _folded(stem: str) -> str:
    """Windows and macOS take such names for one file."""
    return unicodedata.normalize("NFC", stem).casefold()


def _name(records: list[Record], suffixes: list[str]) -> None:
    """Stems must differ, because `a.jpg` and `a.png` would share a label file. The first to have one keeps it."""
    taken, numbers = set(), Counter[str]()
    stems = [""] * len(records)
    for wanted in ([record.name.rpartition(".")[0] for record in records], [record.stem for record in records]):
        for index, stem in enumerate(wanted):
            if stem and not stems[index] and _folded(stem) not in taken:
                stems[index] = stem
                taken.add(_folded(stem))
    for record, stem, suffix in zip(records, stems, suffixes):
        while not stem:
            numbers[record.stem] += 1
            if _folded(numbered := f"{record.stem}-{numbers[record.stem] + 1}") not in taken:
                stem = numbered
                taken.add(_folded(stem))
        record.name = stem + suffix
