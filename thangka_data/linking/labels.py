"""What a typed label means: `Left Arm 2`, `wrist-occluded`, `左肩`."""

import difflib
import re
import unicodedata
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from thangka_data.core.schema import Schema

HIDDEN_WORDS = frozenset({"occluded", "hidden", "遮挡", "遮擋"})
_SIDES = {"left": "left", "l": "left", "左": "left", "right": "right", "r": "right", "右": "right"}
_BREAKS = re.compile(rf"[\W_]+|(\d+|^left|^right|left$|right$|[左右]|{'|'.join(sorted(HIDDEN_WORDS))})")
_LONGEST_LABEL = 200
_REGION, _POINT = False, True  # values of `is_point`

Meaning = Literal["part", "ignore", "passed over", "person", "joint", "landmark"]


class Label(NamedTuple):
    meaning: Meaning
    name: str
    position: int = -1  # in the schema: a part's class id, or a joint's slot
    side: str | None = None
    number: int | None = None
    hidden: bool = False


def _words(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKC", text[:_LONGEST_LABEL]).casefold().strip()
    return [word for word in _BREAKS.split(folded) if word]


class Vocabulary:
    """Regions and points have separate names, so `head` can be both a part and the top of a skeleton."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._names: dict[bool, dict[str, Label]] = {_REGION: {}, _POINT: {}}
        for name, aliases in schema.landmarks.items():
            self._add(_POINT, Label("landmark", name), aliases)
        for slot, joint in enumerate(schema.joints):
            self._add(_POINT, Label("joint", joint.name, slot), joint.aliases)
        for name in schema.passed_over_labels:
            self._add(_REGION, Label("passed over", name))
            self._add(_POINT, Label("passed over", name))
        for name in schema.person_labels:
            self._add(_REGION, Label("person", name))
        for name in schema.ignore_labels:
            self._add(_REGION, Label("ignore", name))
        for index, part in enumerate(schema.parts):
            self._add(_REGION, Label("part", part.name, index), part.aliases)
        self.parse = lru_cache(4096)(self._parse)

    def _add(self, is_point: bool, label: Label, aliases: tuple[str, ...] = ()) -> None:
        self._names[is_point].update({"".join(_words(name)): label for name in (*aliases, label.name)})

    def _parse(self, text: str, is_point: bool) -> Label | None:
        """Peel a side, a number and a mark of hiding off the ends until a name is left."""
        names = self._names[is_point]
        words = _words(text)
        side: str | None = None
        number: int | None = None
        hidden = False
        while words:
            name = "".join(words)
            if side and side + name in names:  # a joint that has the side in its own name
                return names[side + name]._replace(number=number, hidden=hidden)
            if name in names:
                return names[name]._replace(side=side, number=number, hidden=hidden)
            for end in (-1, 0):
                if words[end] in HIDDEN_WORDS and not hidden:
                    hidden = True
                elif words[end].isdecimal() and number is None:
                    number = int(words[end])
                elif words[end] in _SIDES and side is None:
                    side = _SIDES[words[end]]
                else:
                    continue
                del words[end]
                break
            else:
                break
        return None

    def advice(self, text: str, is_point: bool) -> str:
        """Why `text` was not understood, and what to do."""
        shown = repr(text[:40])
        other = self.parse(text, not is_point)
        if other and other.meaning != "landmark":
            drawn, wanted = ("point", "rectangle") if is_point else ("region", "point")
            return f"{shown} is drawn as a {drawn}; draw it as a {wanted}"
        names = self._names[is_point]
        if close := difflib.get_close_matches("".join(_words(text)), names, 1):
            return f"unknown label {shown}; did you mean {names[close[0]].name!r}?"
        return f"unknown label {shown}; rename or delete the shape, or give a --schema that has it"


@cache
def vocabulary_of(schema: Schema) -> Vocabulary:
    return Vocabulary(schema)
