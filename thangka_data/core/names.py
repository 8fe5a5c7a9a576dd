"""Names as people type them: their words, and which are each other's mirror images."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

HIDDEN_WORDS = frozenset({"occluded", "hidden", "遮挡", "遮擋"})
SIDES = {"left": "left", "l": "left", "左": "left", "right": "right", "r": "right", "右": "right"}
_OTHER_SIDE = {"left": "right", "right": "left"}
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=^[LR])(?=[A-Z][a-z])")
_BREAKS = re.compile(rf"[\W_]+|(\d+|^left|^right|left$|right$|[左右]|{'|'.join(sorted(HIDDEN_WORDS))})")
_LONGEST_NAME = 200


def words_of(text: str) -> list[str]:
    spaced = _CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", text[:_LONGEST_NAME]).strip())
    return [word for word in _BREAKS.split(spaced.casefold()) if word]


def key_of(words: Sequence[str]) -> str:
    """What all spellings of a name share. Two numbers stay apart, so `kp1_1` is not `kp11`."""
    key = ""
    for word in words:
        key += f"_{word}" if key[-1:].isdecimal() and word.isdecimal() else word
    return key


def without_side(words: list[str]) -> tuple[str | None, list[str]]:
    """The side that stands first or last, and the other words."""
    if len(words) > 1 and words[0] in SIDES:
        return SIDES[words[0]], words[1:]
    if len(words) > 1 and words[-1] in SIDES:
        return SIDES[words[-1]], words[:-1]
    return None, words


def mirror_twins(names: Iterable[str]) -> dict[str, str]:
    """Each name whose other side is among them too, with that one: `left_ear`, `pawFrontL`, `左眼`."""
    words = {name: words_of(name) for name in names if name not in ("l", "r", "L", "R")}  # these may be mere letters
    twins = _twins(words)
    rest = {name: [w[0][0], w[0][1:], *w[1:]] for name, w in words.items() if name not in twins and w and w[0][1:]}
    run_together = _twins(rest)  # `lwrist`. One such pair may be chance, as `lock` and `rock`
    return twins | run_together if len(run_together) > 2 else twins


def _twins(words_by_name: dict[str, list[str]]) -> dict[str, str]:
    spelt_out = {name: [SIDES.get(word, word) for word in words] for name, words in words_by_name.items()}
    by_key = {key_of(words): name for name, words in spelt_out.items()}
    twins = {
        name: by_key.get(key_of([_OTHER_SIDE.get(word, word) for word in words]), name)
        for name, words in spelt_out.items()
        if not _OTHER_SIDE.keys().isdisjoint(words)
    }
    return {name: twin for name, twin in twins.items() if twin != name and twins.get(twin) == name}
