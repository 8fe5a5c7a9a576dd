"""Whether a Labelme point is visible. The format has no field for that, so people and tools each have their way."""

import re
from functools import cached_property, lru_cache
from typing import Any

from thangka_data.core.annotation import HIDDEN, VISIBLE
from thangka_data.core.names import HIDDEN_WORDS, key_of, words_of
from thangka_data.errors import ThangkaError

_HIDING = HIDDEN_WORDS | {"invisible", "notvisible", "不可见"}
_SHOWING = {"v", "vis", "visible", "visibility", "kpvisible", "kpvisibility", "可见"}
_STATEMENT = re.compile(r"\b(?:v|vis|(?:kp_)?visib(?:le|ility))\s*[=:_]?\s*(\d+|true|false)\b", re.IGNORECASE)
_VALUES = {"0": 0, "1": 1, "2": 2, "true": VISIBLE, "false": HIDDEN}


class Marks:
    """Reads the marks of one file's points. Where a point has several, the least visibility holds."""

    def __init__(self, shapes: list[Any]) -> None:
        self._shapes = shapes

    def visibility(self, shape: dict[str, Any]) -> int:
        least = _of_flag("occluded", shape["difficult"]) if shape.get("difficult") else VISIBLE
        for key in ("flags", "attributes"):
            if flags := shape.get(key):
                for name, value in flags.items():
                    least = min(least, _of_flag(name, value))
        if description := str(shape.get("description") or "").strip():
            if not description.isdecimal():
                least = min(least, _of_text(description))
            elif self._digits_are_visibilities:
                least = min(least, int(description))
        return least

    @cached_property
    def _digits_are_visibilities(self) -> bool:
        """Not if any is above 2: the points are then numbered."""
        points = (shape for shape in self._shapes if isinstance(shape, dict) and shape.get("shape_type") == "point")
        descriptions = (str(shape.get("description")).strip() for shape in points)
        return all(text in _VALUES for text in descriptions if text.isdecimal())


@lru_cache(1024)
def _key(text: str) -> str:
    return key_of(words_of(text))


def _of_flag(name: str, value: Any) -> int:
    key = _key(name)
    if key in _HIDING:
        if isinstance(value, str):  # "false" would count as true
            return HIDDEN if _level(name, value or "false") == VISIBLE or value == "1" else VISIBLE
        return HIDDEN if value else VISIBLE
    if key in _SHOWING:
        return VISIBLE if value in (None, "") else _level(name, value)
    return _of_text(name) if value is True else VISIBLE


def _of_text(text: str) -> int:
    if statement := _STATEMENT.search(text):
        return _level("visibility", statement[1])
    return HIDDEN if _key(text) in _HIDING else VISIBLE


def _level(name: str, value: Any) -> int:
    text = str(value).strip().lower().removesuffix(".0")
    if text not in _VALUES:
        raise ThangkaError(f"its {name[:40]} is {text[:40]!r}; use 0, 1 or 2, or true or false", "bad-shape")
    return _VALUES[text]
