"""Naming the paintings' files."""

import unicodedata
from collections import Counter
from collections.abc import Iterable


def folded(stem: str) -> str:
    """Windows and macOS take such names for one file."""
    return unicodedata.normalize("NFC", stem).casefold()


def unique_stems(stems: list[str], earlier: Iterable[str] = (), reserved: Iterable[str] = ()) -> list[str]:
    """Stems must differ, because `a.jpg` and `a.png` would share a label file.

    Each gets its `earlier` one if that is free, else its own, else its own with a number.
    """
    taken, numbers, chosen = set(map(folded, reserved)), Counter[str](), [""] * len(stems)

    def offer(index: int, stem: str) -> None:
        if stem and not chosen[index] and folded(stem) not in taken:
            chosen[index] = stem
            taken.add(folded(stem))

    for wanted in (earlier, stems):
        for index, stem in enumerate(wanted):
            offer(index, stem)
    for index, stem in enumerate(stems):
        while not chosen[index]:
            numbers[stem] += 1
            offer(index, f"{stem}-{numbers[stem] + 1}")
    return chosen
