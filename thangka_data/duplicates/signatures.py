"""Knowing a picture again after it was re-saved or resized, from 32 bytes. Crops and mirror images are others."""

from collections.abc import Sequence

import cv2
import numpy as np

_SIDE, _FREQUENCIES = 64, 16
_BYTES = _FREQUENCIES**2 // 8
_MOST_DIFFERING_BITS = 32
_LEAST_CONTRAST = 1.0  # grey levels
_SORTINGS, _NEIGHBOURS = 16, 4


def signature(pixels: np.ndarray) -> str:
    """The signs of the lowest frequencies, in hexadecimal. A blank picture has none, so it is like no other."""
    small = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    if small.std() < _LEAST_CONTRAST:
        return ""
    spectrum = cv2.dct(small.astype(np.float32))[1 : _FREQUENCIES + 1, 1 : _FREQUENCIES + 1]
    return np.packbits(spectrum > 0).tobytes().hex()


def match_signatures(new: Sequence[str], old: Sequence[str]) -> list[tuple[int, int]]:
    """Positions (in `new`, in `old`) that show one picture, the most alike first. Each is in one pair at most."""
    signatures = [*new, *old]
    positions = np.flatnonzero([bool(text) for text in signatures])
    codes = np.frombuffer(bytes.fromhex("".join(signatures)), np.uint8).reshape(-1, _BYTES)
    close = set()
    for start in range(0, _BYTES, _BYTES // _SORTINGS):
        # Alike codes often begin alike, and then lie side by side once sorted.
        order = np.argsort(np.roll(codes, -start, axis=1).view(f"S{_BYTES}").ravel(), kind="stable")
        for step in range(1, _NEIGHBOURS + 1):
            first, second = np.sort([order[:-step], order[step:]], axis=0)
            distances = np.bitwise_count(codes[first] ^ codes[second]).sum(1, dtype=int)
            rows = np.column_stack([distances, positions[first], positions[second] - len(new)])
            wanted = (distances <= _MOST_DIFFERING_BITS) & (rows[:, 1] < len(new)) & (rows[:, 2] >= 0)
            close.update(map(tuple, rows[wanted].tolist()))
    pairs, taken = dict[int, int](), set[int]()
    for _, in_new, in_old in sorted(close):
        if in_new not in pairs and in_old not in taken:
            pairs[in_new] = in_old
            taken.add(in_old)
    return list(pairs.items())
