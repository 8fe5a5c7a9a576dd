"""Recognising paintings from earlier runs: by their bytes, then by their pixels, then by their place."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from thangka_data.dataset.manifest import Row
from thangka_data.dataset.names import folded
from thangka_data.duplicates.fingerprints import LEAST_SIDE
from thangka_data.duplicates.signatures import match_signatures, signature
from thangka_data.errors import ThangkaError
from thangka_data.formats.dataset_layout import image_file
from thangka_data.imaging.images import read_reduced
from thangka_data.sources.painting import Painting
from thangka_data.utils.parallel import parallel_map

_MOST_DIFFERING_BITS = 48  # of two signatures with one name; those of different paintings differ in over 70


class _Matching:
    """Pairs the rows of this run with remembered ones, each at most once."""

    def __init__(self, rows: list[Row], remembered: list[Row]) -> None:
        self.rows = rows
        self.earlier: list[Row | None] = [None] * len(rows)
        self.unknown = list(range(len(rows)))
        self.unclaimed = remembered

    def by(self, clue: Callable[[Row], object]) -> None:
        if not self.unknown or not self.unclaimed:
            return
        waiting = defaultdict(list)
        for position, row in reversed(list(enumerate(self.unclaimed))):
            waiting[clue(row)].append(position)
        candidates = (waiting.get(clue(self.rows[index])) for index in self.unknown)
        self._join((new, olds.pop()) for new, olds in enumerate(candidates) if olds)

    def by_signature(self, of_unclaimed: list[str]) -> None:
        """Where several copies of a picture are known, those of one name belong together."""
        new_by_stem = {folded(self.rows[index].stem): new for new, index in enumerate(self.unknown)}
        of_unknown, pairs = [self.rows[index].signature for index in self.unknown], []
        for old, row in enumerate(self.unclaimed):
            new = next((new_by_stem[stem] for stem in stems_of(row) if stem in new_by_stem), None)
            if new is not None and _alike(of_unknown[new], of_unclaimed[old]):
                pairs.append((new, old))
                of_unknown[new] = of_unclaimed[old] = ""
        self._join(pairs + match_signatures(of_unknown, of_unclaimed))

    def _join(self, pairs: Iterable[tuple[int, int]]) -> None:
        claimed = set()
        for new, old in pairs:
            self.earlier[self.unknown[new]] = self.unclaimed[old]
            claimed.add(old)
        self.unknown = [index for index in self.unknown if self.earlier[index] is None]
        self.unclaimed = [row for position, row in enumerate(self.unclaimed) if position not in claimed]


def recognise(
    paintings: list[Painting], rows: list[Row], remembered: list[Row], root: Path, encoding: str, masked: bool
) -> tuple[list[Row | None], list[Row]]:
    """For each painting and its new row, the one it had; and the rows of paintings that are now absent.

    `masked` says that the dataset's images are painted over.
    """
    matching = _Matching(rows, remembered)
    matching.by(lambda row: (row.label_key, row.digest))
    matching.by(lambda row: (row.stem, row.digest))  # the folder was moved
    matching.by(lambda row: row.digest)  # the file was renamed
    # --fast and format 1 leave signatures out. For a painting that is leaving, this is the last chance of one.
    unsigned = [row for row in matching.unclaimed if not row.signature]
    for row, found in zip(unsigned, _stored_signatures(unsigned, root)):
        row.signature = found
    if matching.unknown and matching.unclaimed:
        undecoded = [index for index in matching.unknown if not rows[index].signature]
        for index, found in zip(undecoded, _signatures([paintings[index] for index in undecoded], encoding)):
            rows[index].signature = found
        matching.by_signature([row.signature for row in matching.unclaimed])
    if matching.unknown and masked:  # those images have come back through --to labelme
        matching.by_signature(_stored_signatures(matching.unclaimed, root))
    matching.by(lambda row: row.label_key)  # the image was retouched
    return matching.earlier, matching.unclaimed


def inherit(row: Row, earlier: Row) -> None:
    row.split, row.pinned, row.moved_from = earlier.split, earlier.pinned, earlier.moved_from
    row.provisional, row.columns = earlier.provisional, earlier.columns
    if earlier.digest == row.digest:
        row.signature = row.signature or earlier.signature
    if earlier.state != "dropped" and folded(row.stem) in stems_of(earlier):
        row.name = earlier.name


def stems_of(row: Row) -> tuple[str, str]:
    """In its source, and in the dataset."""
    return folded(row.stem), folded(row.name.rpartition(".")[0])


def _alike(first: str, second: str) -> bool:
    return bool(first and second) and (int(first, 16) ^ int(second, 16)).bit_count() <= _MOST_DIFFERING_BITS


def _stored_signatures(rows: list[Row], root: Path) -> list[str]:
    return _signatures(
        [root / image_file(row.stored_split, row.name) if row.state == "present" else None for row in rows]
    )


def _signatures(images: Sequence[Painting | Path | None], encoding: str = "utf-8") -> list[str]:
    return list(parallel_map(partial(_signature, encoding), images, "Recognising", chunk=32))


def _signature(encoding: str, image: Painting | Path | None) -> str:
    with suppress(ThangkaError, OSError):  # it can still be known by its place
        if image is not None:
            source = image.image(encoding) if isinstance(image, Painting) else image
            return signature(read_reduced(source, LEAST_SIDE).pixels)
    return ""
