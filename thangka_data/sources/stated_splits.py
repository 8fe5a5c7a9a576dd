"""Names that state a split: `test/`, `valid/`, `person_keypoints_val2017.json`, `training_humanart.json`."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_SPLITS_BY_WORD = {
    **dict.fromkeys(["train", "training", "trainval", "trainset"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "valset"], "val"),
    **dict.fromkeys(["test", "testing", "testset"], "test"),
}
_FILLERS = {"set", "split", "dev", "data", "images", "imgs", "labels", "annotations", "labelme", "coco", "json"}
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def split_of_word(word: str) -> str | None:
    return _SPLITS_BY_WORD.get(word.lower())


def split_of_file(stem: str) -> str | None:
    """Of a file that lists many images: any of its words may name the split."""
    named = set(map(split_of_word, _WORD.findall(stem))) - {None}
    if named == {"train", "val"}:  # val is drawn from it
        return "train"
    return named.pop() if len(named) == 1 else None


def split_of_folder(name: str) -> str | None:
    """The split must be its last word of any meaning: `thangka_test` and `test_images`, but not `test_pigments`."""
    words = [word for word in _WORD.findall(name) if word.lower() not in _FILLERS]
    return split_of_file(name) if words and split_of_word(words[-1]) else None


def split_of_folders(names: Sequence[str]) -> str | None:
    """The innermost that names one."""
    return next(filter(None, map(split_of_folder, reversed(names))), None)


def split_of_source(source: Path) -> str | None:
    """The folder that holds a source folder counts only beside another split's: `~/test/labelme` states nothing."""
    if source.is_file():
        return split_of_word(source.stem) or split_of_word(source.parent.name.rstrip("0123456789"))
    if own := split_of_folder(source.name):
        return own
    if outer := split_of_folder(source.parent.name):
        with suppress(OSError):
            if any(split_of_folder(other.name) not in (None, outer) for other in source.parent.parent.iterdir()):
                return outer
    return None
