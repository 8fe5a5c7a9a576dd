"""What a typed label means: `Left Arm 2`, `wrist-occluded`, `左肩`."""

import difflib
from collections import defaultdict, deque
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from thangka_data.core.names import HIDDEN_WORDS, SIDES, key_of, without_side, words_of
from thangka_data.core.schema import Schema

DRAFT_ADVICE = "`thangka schema SOURCE` drafts a --schema that has it"
_REGION, _POINT = False, True  # values of `is_point`
_TYPO_LIKENESS = 0.75

Meaning = Literal["part", "ignore", "passed over", "person", "joint", "landmark"]


class Place(NamedTuple):
    """A joint of one part."""

    part: int
    slot: int
    name: str


class Label(NamedTuple):
    meaning: Meaning
    name: str
    position: int = -1  # in the schema: a part's class id, or a joint's slot
    side: str | None = None
    number: int | None = None
    hidden: bool = False
    places: tuple[Place, ...] = ()  # that a joint's label may mean, at most one in a part; `position` is the first's

    def within(self, part: int) -> "Label | None":
        """What a joint's label means in this part."""
        for place in self.places:
            if place.part == part:
                return self._replace(name=place.name, position=place.slot, places=(place,))
        return None


class _Reading(NamedTuple):
    """A label, less what has been peeled off its ends."""

    words: list[str]
    side: str | None = None
    number: int | None = None
    hidden: bool = False


def _readings(text: str) -> Iterator[_Reading]:
    """Every way to peel off a side, a number and a mark of hiding, the least peeled first."""
    waiting = deque([_Reading(words_of(text) or [text.strip()])])
    while waiting:
        yield (reading := waiting.popleft())
        words = reading.words
        for word, rest in ((words[-1], words[:-1]), (words[0], words[1:])) if len(words) > 1 else ():
            if word in HIDDEN_WORDS and not reading.hidden:
                waiting.append(reading._replace(words=rest, hidden=True))
            elif word.isdecimal() and reading.number is None:
                waiting.append(reading._replace(words=rest, number=int(word)))
            elif word in SIDES and reading.side is None:
                waiting.append(reading._replace(words=rest, side=SIDES[word]))


def _keys(name: str) -> set[str]:
    """As it is spelt, and with its side spelt out in front."""
    words = words_of(name) or [name]
    side, rest = without_side(words)
    return {key_of(words), (side or "") + key_of(rest)}


class Vocabulary:
    """Regions and points have separate names, so `head` can be both a part and the top of a skeleton."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._names: dict[bool, dict[str, list[Label]]] = {_REGION: {}, _POINT: {}}
        for name, aliases in schema.landmarks.items():
            self._add(_POINT, Label("landmark", name), aliases)
        for index, part in enumerate(schema.parts):
            for slot in part.slots:
                joint = schema.joints[slot]
                label = Label("joint", joint.name, slot, places=(Place(index, slot, joint.name),))
                self._add(_POINT, label, joint.aliases)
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
        """A key may stand for several parts or several joints. Otherwise the last meaning holds."""
        names = self._names[is_point]
        for key in set[str]().union(*map(_keys, (*aliases, label.name))):
            rivals = [other for other in names.get(key, ()) if other.meaning == label.meaning and other.position >= 0]
            names[key] = [*rivals, label]

    def _look_up(self, text: str, is_point: bool) -> tuple[list[Label], str]:
        """All that it may mean, and the key under which they were found."""
        names = self._names[is_point]
        for words, side, number, hidden in _readings(text):
            key = key_of(words)
            if side and side + key in names:  # a joint that has the side in its own name
                key, side = side + key, None
            if key in names:
                return [label._replace(side=side, number=number, hidden=hidden) for label in names[key]], key
        return [], ""

    def _parse(self, text: str, is_point: bool) -> Label | None:
        """None if it is unknown, or if it could be either of two parts, or of two joints of one part."""
        labels, key = self._look_up(text, is_point)
        by_part: dict[int | None, list[Label]] = defaultdict(list)
        for label in labels:
            by_part[label.places[0].part if label.places else None].append(label)
        chosen = []
        for rivals in by_part.values():
            exact = [label for label in rivals if label.name == text.strip()]
            best = exact or [label for label in rivals if key in _keys(label.name)] or rivals
            if len(best) > 1:
                return None
            chosen += best
        return chosen[0]._replace(places=tuple(p for label in chosen for p in label.places)) if chosen else None

    def misspelt_joint(self, text: str) -> Label | None:
        """The joint that an unknown label is nearly the name of, on the side that it names."""
        side, words = without_side(words_of(text))
        stems = [key_of(without_side(words_of(name))[1]) for name in self.schema.joint_names]
        close = difflib.get_close_matches(key_of(words), stems, 1, _TYPO_LIKENESS)
        return self.parse(f"{side or ''} {close[0]}", True) if close else None

    def advice(self, text: str, is_point: bool) -> str:
        """Why `text` was not understood, and what to do."""
        shown = repr(text[:40])
        if rivals := self._look_up(text, is_point)[0]:
            names = " or ".join(dict.fromkeys(repr(label.name) for label in rivals))
            return f"{shown} could be {names}; use one of those names"
        other = self.parse(text, not is_point)
        if other and other.meaning != "landmark":
            drawn, wanted = ("point", "rectangle") if is_point else ("region", "point")
            return f"{shown} is drawn as a {drawn}; draw it as a {wanted}"
        known = self._names[is_point]
        if close := difflib.get_close_matches(key_of(words_of(text)), known, 1):
            return f"unknown label {shown}; did you mean {known[close[0]][0].name!r}? If not, {DRAFT_ADVICE}"
        return f"unknown label {shown}; rename or delete the shape, or {DRAFT_ADVICE}"


@cache
def vocabulary_of(schema: Schema) -> Vocabulary:
    return Vocabulary(schema)
