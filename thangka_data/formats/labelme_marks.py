"""Whether a Labelme point is visible. The format has no field for that, so people and tools each have their way."""

import re
from functools import cached_property, lru_cache
from typing import Any

from thangka_data.core.annotation import HIDDEN, VISIBLE
from thangka_data.core.names import HIDDEN_WORDS, key_of, words_of
from thangka_data.errors import ThangkaError
from thangka_data.formats.labelme_shapes import Shape

_HIDING = HIDDEN_WORDS | {"invisible", "notvisible", "不可见"}
_SHOWING = {"v", "vis", "visible", "visibility", "kpvisible", "kpvisibility", "可见"}
_STATEMENT = re.compile(r"\b(?:v|vis|(?:kp_)?visib(?:le|ility))\s*[=:_]?\s*(\d+|true|false)\b", re.IGNORECASE)
_UNTICKED, _TICKED = {"occluded": False}, {"occluded": True}
_VALUES = {"0": 0, "1": 1, "2": 2, "true": VISIBLE, "false": HIDDEN}


class Marks:
    """Reads the marks of one file's points. Where a point has several, the least visibility holds."""

    def __init__(self, shapes: list[Shape | None]) -> None:
        self._shapes = shapes

    def visibility(self, shape: Shape) -> int:
        if shape.description in ("", None) and not (shape.difficult or shape.attributes):  # as nearly all are
            if shape.flags == _UNTICKED or not shape.flags:
                return VISIBLE
            if shape.flags == _TICKED:
                return HIDDEN
        flags = [*(shape.flags or {}).items(), *(shape.attributes or {}).items(), ("occluded", shape.difficult)]
        least = min(_of_flag(name, value) for name, value in flags)
        description = "" if shape.description is None else str(shape.description).strip()
        if not description.isdecimal():
            return min(least, _of_text(description))
        return min(least, int(description)) if self._digits_are_visibilities else least

    @cached_property
    def _digits_are_visibilities(self) -> bool:
        """Not if any is above 2: the points are then numbered."""
        descriptions = (str(shape.description).strip() for shape in self._shapes if shape and shape.kind() == "point")
        return all(text in _VALUES for text in descriptions if text.isdecimal())


@lru_cache(1024)
def _key(text: str) -> str:
    return key_of(words_of(text))


def _of_flag(name: str, value: Any) -> int:
    key = _key(name)
    if key in _HIDING:
        is_ticked = value.strip().lower() not in ("", "0", "false", "no") if isinstance(value, str) else value
        return HIDDEN if is_ticked else VISIBLE
    if key in _SHOWING:
        return VISIBLE if value in (None, "") else _level(name, value)
    return _of_text(name) if value is True else VISIBLE


@lru_cache(1024)
def _of_text(text: str) -> int:
    if statement := _STATEMENT.search(text):
        return _level("visibility", statement[1])
    return HIDDEN if _key(text) in _HIDING else VISIBLE


def _level(name: str, value: Any) -> int:
    text = str(value).strip().lower().removesuffix(".0")
    if text not in _VALUES:
        raise ThangkaError(f"its {name[:40]} is {text[:40]!r}; use 0, 1 or 2, or true or false", "bad-shape")
    return _VALUES[text]
