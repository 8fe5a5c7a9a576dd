"""Where things lie in a dataset folder. Paths are relative to it, with forward slashes."""

import re

SPLITS = ("train", "val", "test")
AUGMENTED = "augmented"
SETTINGS, SPLITS_FILE, MANIFEST = "data.yaml", "splits.csv", "thangka-manifest.json"
WORK_FOLDER = ".thangka"

_SPLIT = "|".join((*SPLITS, AUGMENTED))
_OURS = re.compile(rf"(images|labels)/({_SPLIT})/[^/\\.][^/\\]*|annotations/person_keypoints_({_SPLIT})\.json")
_UNPORTABLE = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.')
_LONGEST_STEM_BYTES = 220


def coco_file(split: str) -> str:
    return f"annotations/person_keypoints_{split}.json"


def image_file(split: str, name: str) -> str:
    return f"images/{split}/{name}"


def label_file(split: str, name: str) -> str:
    return f"labels/{split}/{name.rpartition('.')[0]}.txt"


def is_in_layout(path: str) -> bool:
    """Lists of files to delete are read from disk, and may have come with someone else's dataset."""
    return path in (SETTINGS, SPLITS_FILE, MANIFEST) or bool(_OURS.fullmatch(path))


def portable_stem(stem: str) -> str:
    """One that every file system takes, with room left for a number and a suffix."""
    return _UNPORTABLE.sub("_", stem).encode()[:_LONGEST_STEM_BYTES].decode(errors="ignore") or "_"
