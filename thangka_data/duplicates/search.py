"""Finding the copies in a collection, in time that grows linearly with it."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from thangka_data.duplicates.fingerprints import MIDDLE_WINDOW, WINDOWS, same_painting, window_codes

_TABLES, _KEY_BITS = 40, 16
_MOST_DIFFERING_BITS = 15
_TRIES = 4  # the closest candidates of each image that are compared
_BLOCK = 256


class Groups:
    """Disjoint sets of 0 ... count - 1. SciPy's would cost a quarter of a second to import."""

    def __init__(self, count: int) -> None:
        self.parents = list(range(count))

    def find(self, item: int) -> int:
        while self.parents[item] != item:
            self.parents[item] = self.parents[self.parents[item]]
            item = self.parents[item]
        return item

    def join(self, first: int, *others: int) -> None:
        for other in others:
            self.parents[self.find(other)] = self.find(first)

    def all(self) -> list[list[int]]:
        members = defaultdict(list)
        for item in range(len(self.parents)):
            members[self.find(item)].append(item)
        return list(members.values())

    def of_several(self) -> list[list[int]]:
        return [group for group in self.all() if len(group) > 1]


def _candidates(codes: np.ndarray) -> Iterator[tuple[int, int, int, int]]:
    """(differing bits, image, other, window): that window of `image` is like the middle of `other`.

    Each table files the images by some bits of their middle code, one image a slot, so a look-up is one step.
    """
    rng, count = np.random.default_rng(0), len(codes)
    middles = codes[:, MIDDLE_WINDOW].copy()
    slot_bits = np.uint64(max(12, (16 * count).bit_length()))
    tables = []
    for _ in range(_TABLES):
        mask = np.uint64(sum(1 << int(bit) for bit in rng.permutation(64)[:_KEY_BITS]))
        table, order = np.full(1 << int(slot_bits), -1, np.int32), rng.permutation(count)
        table[_slots(middles[order], mask, slot_bits)] = order
        tables.append((mask, table))
    for start in range(0, count, _BLOCK):
        block, found = codes[start : start + _BLOCK].ravel(), []
        for mask, table in tables:
            others = table.take(_slots(block, mask, slot_bits))
            hits = np.flatnonzero(others >= 0)
            bits = np.bitwise_count(block[hits] ^ middles[others[hits]])
            hits, bits = hits[bits <= _MOST_DIFFERING_BITS], bits[bits <= _MOST_DIFFERING_BITS]
            found.append(np.stack([bits, start + hits // WINDOWS, others[hits], hits % WINDOWS], 1))
        rows = np.concatenate(found)
        rows = rows[rows[:, 1] != rows[:, 2]]
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        yield from map(tuple, rows[np.unique(rows[:, 1] * count + rows[:, 2], return_index=True)[1]].tolist())


def _slots(codes: np.ndarray, mask: np.uint64, slot_bits: np.uint64) -> np.ndarray:
    return ((codes & mask) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64) - slot_bits).view(np.int64)


def find_copies(thumbnail_of: Callable[[int], bytes], groups: Groups) -> None:
    """Join the images that show one painting."""
    count = len(groups.parents)
    codes, firsts, distinct = np.empty((count, WINDOWS), np.uint64), dict[int, int](), list[int]()
    for index in range(count):
        thumb = thumbnail_of(index)
        first = firsts.setdefault(hash(thumb), index)
        if first == index:
            codes[len(distinct)] = window_codes(thumb)
            distinct.append(index)
        elif len(set(thumb)) > 1:  # blank images are not copies of each other
            groups.join(first, index)
    failures = [0] * count
    for _, image, other, window in sorted(_candidates(codes[: len(distinct)])):
        image, other = distinct[image], distinct[other]
        if failures[image] < _TRIES and groups.find(image) != groups.find(other):
            if same_painting(thumbnail_of(other), thumbnail_of(image), window):
                groups.join(image, other)
            else:
                failures[image] += 1


find_duplicates = find_copies
