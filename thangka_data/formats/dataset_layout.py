"""Where things lie in a dataset folder. Paths are relative to it, with forward slashes."""

import re
from collections.abc import Iterable

VERSION = 2
SPLITS = ("train", "val", "test")
AUGMENTED, MASKED = "augmented", "masked"
SETTINGS, SPLITS_FILE, MANIFEST = "data.yaml", "splits.csv", "thangka-manifest.json"
README, SPARE_CARD = "README.md", "thangka-card.md"  # the data card is the second if the first is the user's
WORK_FOLDER = ".thangka"
CACHE = f"{WORK_FOLDER}/cache.sqlite"

_SPLIT = "|".join((*SPLITS, AUGMENTED))
_OURS = re.compile(
    rf"({MASKED}/)?(images|labels)/({_SPLIT})/[^/\\.][^/\\]*"
    rf"|annotations/person_keypoints_({_SPLIT})\.json|yolo-({_SPLIT})\.txt"
)
_UNPORTABLE = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.')
_LONGEST_STEM_BYTES = 220


def coco_file(split: str) -> str:
    return f"annotations/person_keypoints_{split}.json"


EDITABLE = (SPLITS_FILE, *map(coco_file, (*SPLITS, AUGMENTED)))


def image_file(split: str, name: str) -> str:
    return f"images/{split}/{name}"


def label_file(split: str, name: str) -> str:
    return f"labels/{split}/{name.rpartition('.')[0]}.txt"


def masked_file(image_or_label: str) -> str:
    return f"{MASKED}/{image_or_label}"


def list_file(split: str) -> str:
    """It lies at the top, since YOLO trainers look for its images from the list's own folder."""
    return f"yolo-{split}.txt"


def folders_of(splits: Iterable[str]) -> list[str]:
    """Labels come before their images: a YOLO trainer takes an image without labels for background."""
    folders = [f"{top}/{split}" for split in splits for top in ("labels", "images")]
    return [*folders, *map(masked_file, folders), "annotations"]


def is_in_layout(path: str) -> bool:
    """Lists of files to delete are read from disk, and may have come with someone else's dataset."""
    return path in (SETTINGS, SPLITS_FILE, MANIFEST, README, SPARE_CARD) or bool(_OURS.fullmatch(path))


def portable_stem(stem: str) -> str:
    """One that every file system takes, with room left for a number and a suffix."""
    return _UNPORTABLE.sub("_", stem).encode(errors="ignore")[:_LONGEST_STEM_BYTES].decode(errors="ignore") or "_"
