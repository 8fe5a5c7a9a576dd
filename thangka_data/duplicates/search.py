"""Finding the pictures in a collection that show one painting."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from thangka_data.duplicates.features import MOST_FEATURES
from thangka_data.duplicates.fingerprints import codes_in, features_in, signature_in
from thangka_data.duplicates.index import likely_pairs
from thangka_data.duplicates.signatures import alike_signatures
from thangka_data.duplicates.verification import same_painting

_TRIES = 2  # a picture's likeliest partners are checked until this many have failed
_INDEXED, _LEAST_INDEXED_EACH = 8_000_000, 96  # features; in a huge collection only the best of each picture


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


def find_duplicates(fingerprint_of: Callable[[int], bytes], groups: Groups) -> None:
    """Join the pictures that show one painting."""
    _search(fingerprint_of, groups, np.full(len(groups.parents), _TRIES))


def find_known(new: Sequence[bytes], known: Sequence[bytes]) -> set[int]:
    """The positions of those `new` fingerprints that show any of the `known` paintings, of which there are some."""
    fingerprints = [*new, *known]
    groups = Groups(len(fingerprints))
    groups.join(*range(len(new), len(fingerprints)))
    _search(fingerprints.__getitem__, groups, np.repeat([_TRIES, 0], [len(new), len(known)]))
    return {picture for picture in range(len(new)) if groups.find(picture) == groups.find(len(new))}


def _search(fingerprint_of: Callable[[int], bytes], groups: Groups, tries: np.ndarray) -> None:
    """A pair is checked if it is not joined yet, and either picture has `tries` left."""
    count = len(groups.parents)
    if count < 2:
        return
    each = min(max(_INDEXED // count, _LEAST_INDEXED_EACH), MOST_FEATURES)
    codes = np.random.default_rng(0).integers(2**64, size=(count, each), dtype=np.uint64)  # filler that matches nothing
    signatures = []
    for picture in range(count):
        fingerprint = fingerprint_of(picture)
        own = codes_in(fingerprint)[:each]
        codes[picture, : len(own)] = own
        signatures.append(signature_in(fingerprint))
    for first, second in alike_signatures(signatures):
        groups.join(first, second)
    for batch in likely_pairs(codes, np.array([groups.find(picture) for picture in range(count)])):
        for first, second, mirrored in batch[tries[batch[:, :2]].max(1) > 0].tolist():
            if max(tries[first], tries[second]) <= 0 or groups.find(first) == groups.find(second):
                continue
            one, other = features_in(fingerprint_of(first)), features_in(fingerprint_of(second))
            if same_painting(one, other.mirrored() if mirrored else other):
                groups.join(first, second)
            else:
                tries[[first, second]] -= 1
