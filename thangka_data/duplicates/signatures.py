"""Knowing a picture again after it was re-saved, resized or stretched, from 32 bytes."""

from collections.abc import Sequence

import cv2
import numpy as np

_SIDE, _FREQUENCIES = 80, 16
_MIDDLE = np.s_[16:64, 16:64]  # different paintings may share a frame
SIGNATURE_BYTES = _FREQUENCIES**2 // 8
_MOST_DIFFERING_BITS = 26
_LEAST_AMPLITUDE = 1.0  # below it, the signs are those of rounding errors
_SORTINGS, _NEIGHBOURS = 16, 4


def signature(pixels: np.ndarray) -> str:
    """The signs of the lowest frequencies, in hexadecimal. A blank picture has none, so it is like no other."""
    small = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    spectrum = cv2.dct(small[_MIDDLE].astype(np.float32))[1 : _FREQUENCIES + 1, 1 : _FREQUENCIES + 1]
    if 2 * np.count_nonzero(np.abs(spectrum) > _LEAST_AMPLITUDE) < spectrum.size:
        return ""
    return np.packbits(spectrum > 0).tobytes().hex()


def alike_signatures(signatures: Sequence[str]) -> list[list[int]]:
    """Pairs of positions that show one picture: the most alike first, and in each the lower position first."""
    positions = np.flatnonzero([bool(text) for text in signatures])
    codes = np.frombuffer(bytes.fromhex("".join(signatures)), np.uint8).reshape(-1, SIGNATURE_BYTES)
    found = []
    for start in range(0, SIGNATURE_BYTES, SIGNATURE_BYTES // _SORTINGS):
        # Alike codes often begin alike, and then lie side by side once sorted.
        order = np.argsort(np.roll(codes, -start, axis=1).view(">u8")[:, 0], kind="stable")
        words = codes.view(np.uint64)[order]
        for step in range(1, _NEIGHBOURS + 1):
            distances = np.bitwise_count(words[:-step] ^ words[step:]).sum(1, dtype=int)
            close = np.flatnonzero(distances <= _MOST_DIFFERING_BITS)
            pairs = np.sort([positions[order[close]], positions[order[close + step]]], axis=0)
            found.append(np.column_stack([distances[close], *pairs]))
    return list(np.unique(np.concatenate(found), axis=0)[:, 1:].tolist())


def match_signatures(new: Sequence[str], old: Sequence[str]) -> list[tuple[int, int]]:
    """Positions (in `new`, in `old`) that show one picture, the most alike first. Each is in one pair at most."""
    pairs, taken = [], set[int]()
    for first, second in alike_signatures([*new, *old]):
        if first < len(new) <= second and taken.isdisjoint((first, second)):
            pairs.append((first, second - len(new)))
            taken.update((first, second))
    return pairs
