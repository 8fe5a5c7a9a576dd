"""Which pictures share features, in time and memory that grow about linearly with their number.

All codes are sorted several times, each time by other bits (Charikar, STOC 2002). Alike codes often begin alike,
so they come to lie side by side, and each such pair is a vote for its two pictures.
"""

from collections.abc import Iterator

import numpy as np

from thangka_data.duplicates.features import MIRRORED_BITS

_SORTINGS = 16
_MOST_DIFFERING_BITS = 12
_LEAST_VOTES = 3
_PAIRS_A_PICTURE, _LEAST_PAIRS = 16, 1_000_000  # that the tally may hold
_CHUNK = 1 << 16


class Tally:
    """Votes for pairs of pictures, one sorted word a pair.

    The high bits name the pair. Each feature sets one of the low bits, so it votes once however often it is met.
    """

    def __init__(self, pictures: int) -> None:
        self.shape = (pictures, pictures, 2)  # the last: whether one is the mirror image of the other
        self.vote_bits = 64 - (2 * pictures**2).bit_length()
        self.capacity = max(_LEAST_PAIRS, _PAIRS_A_PICTURE * pictures)
        self.words = np.zeros(0, np.uint64)

    def ballots(self, pictures: np.ndarray, mirrored: np.ndarray, features: np.ndarray) -> np.ndarray:
        pairs = np.ravel_multi_index((*pictures, mirrored), self.shape).astype(np.uint64)
        return pairs << self.vote_bits | 1 << (features % self.vote_bits).astype(np.uint64)

    def add(self, ballots: list[np.ndarray]) -> None:
        words = np.concatenate([self.words, *ballots])
        words.sort()
        is_first = np.ones(len(words), bool)
        is_first[1:] = (words[1:] ^ words[:-1]) >= 1 << self.vote_bits
        self.words = np.bitwise_or.reduceat(words, np.flatnonzero(is_first))
        if len(self.words) > self.capacity:
            votes = self.votes()
            self.words = self.words[votes > np.sort(votes, kind="stable")[-self.capacity]]

    def votes(self) -> np.ndarray:
        return np.bitwise_count(self.words << 64 - self.vote_bits)

    def ranked(self) -> Iterator[np.ndarray]:
        votes = self.votes()
        for count in range(self.vote_bits, _LEAST_VOTES - 1, -1):
            pairs = (self.words[votes == count] >> self.vote_bits).astype(int)
            for start in range(0, len(pairs), _CHUNK):
                yield np.column_stack(np.unravel_index(pairs[start : start + _CHUNK], self.shape))


def likely_pairs(codes: np.ndarray, groups: np.ndarray) -> Iterator[np.ndarray]:
    """Rows of (picture, picture, mirrored) in batches, the likeliest first. No pair lies within one of `groups`.

    `codes` is (pictures, features).
    """
    tally, rng = Tally(len(codes)), np.random.default_rng(0)
    flat, keys = codes.ravel(), np.empty(codes.size, np.uint64)
    position_bits = codes.size.bit_length()
    for _ in range(_SORTINGS):
        _write_keys(keys, flat, position_bits, rng)
        keys.sort()
        ballots: list[np.ndarray] = []
        for start in range(0, len(keys), _CHUNK):
            positions = (keys[start : start + _CHUNK + 1] & (1 << position_bits) - 1).view(np.int64)
            pairs, mirrored = _alike_neighbours(flat, positions)
            pictures, features = np.divmod(pairs, codes.shape[1])
            apart = groups[pictures[0]] != groups[pictures[1]]
            ballots.append(tally.ballots(pictures[:, apart], mirrored[apart], features[0, apart]))
            if sum(map(len, ballots)) > tally.capacity:
                tally.add(ballots)
                ballots = []
        tally.add(ballots)
    return tally.ranked()


def _write_keys(keys: np.ndarray, codes: np.ndarray, position_bits: int, rng: np.random.Generator) -> None:
    """A key is a code's bits in a new order, and then its position. A code and its mirror image get the same bits."""
    bits = np.arange(64, dtype=np.uint64)
    order = np.argsort(rng.random(64) * (bits + 16))  # low frequencies are the steadiest, so they tend to lead
    weights = np.zeros(64, np.uint64)
    weights[order[: 64 - position_bits]] = 1 << bits[position_bits:][::-1]
    tables = np.zeros((8, 1), np.uint64)  # what each value of each byte adds to the key
    for of_bit in weights.reshape(8, 8).T:
        tables = np.hstack([tables, tables + of_bit[:, None]])
    tables = (tables[1::2, :, None] + tables[::2, None, :]).reshape(4, -1)  # likewise for two bytes
    deciding_bit = next(bit for bit in bits[order] if MIRRORED_BITS >> bit & 1)
    for start in range(0, len(codes), _CHUNK):
        chunk = codes[start : start + _CHUNK]
        facing_left = chunk ^ (chunk >> deciding_bit & 1) * MIRRORED_BITS
        key = np.arange(start, start + len(chunk), dtype=np.uint64)
        for table, part in zip(tables, facing_left.view("<u2").reshape(-1, 4).T):
            key += table.take(part)
        keys[start : start + _CHUNK] = key


def _alike_neighbours(codes: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(2, N) consecutive `positions` whose codes are alike, the lower above; and whether they are so in a mirror."""
    in_order = codes.take(positions)
    differences = in_order[:-1] ^ in_order[1:]
    straight, mirrored = np.bitwise_count(differences), np.bitwise_count(differences ^ MIRRORED_BITS)
    alike = np.flatnonzero(np.minimum(straight, mirrored) <= _MOST_DIFFERING_BITS)
    one, other = positions[alike], positions[alike + 1]
    return np.array([np.minimum(one, other), np.maximum(one, other)]), mirrored[alike] < straight[alike]
