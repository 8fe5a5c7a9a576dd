"""Reading one label file, of whatever format, into paintings and findings."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from thangka_data.core.schema import read_yaml
from thangka_data.errors import Finding, ThangkaError, error, has_error, refusal, warning
from thangka_data.formats import coco, labelme, mpii, yolo
from thangka_data.formats.augmented_copies import is_copy
from thangka_data.formats.dataset_layout import AUGMENTED, SPLITS, list_file
from thangka_data.imaging.images import find_images, probe
from thangka_data.linking.draft import Draft
from thangka_data.sources.locate import labelme_image, listed_image, stem_of
from thangka_data.sources.painting import Painting, ReadSettings, checked_painting
from thangka_data.sources.stated_splits import split_of_file, split_of_folders, split_of_word
from thangka_data.utils.files import read_json, read_text, stamp_of

MAX_FILE_BYTES = 512 * 2**20
AUGMENTED_COPIES = "that are our augmented copies"


@dataclass(slots=True)
class Reading:
    """What a file says of one image. In files that list many, `item` names it."""

    item: str = ""
    image: str = ""
    painting: Painting | None = None
    findings: list[Finding] = field(default_factory=list)
    left_out: str | None = None  # why there is no painting, errors aside
    stamp: str = ""  # the file's; set only if it and the image's stamp decide the whole result


def read_label_file(settings: ReadSettings, path: str) -> list[Reading]:
    try:
        stamp = stamp_of(path)
        if os.path.getsize(path) > MAX_FILE_BYTES:
            raise ThangkaError(f"is over the limit of {MAX_FILE_BYTES >> 20} MB; save it without image data", "limit")
        is_yaml = path.lower().endswith((".yaml", ".yml"))
        document = read_yaml(Path(path)) if is_yaml else read_json(path, settings.encoding)
        if labelme.is_labelme(document):
            return [_read_labelme(document, path, stamp, settings)]
        if yolo.is_yolo(document):
            return list(_yolo_readings(document, path, settings))
        if coco.is_coco(document) or mpii.is_mpii(document):
            drafts = (coco if coco.is_coco(document) else mpii).parse(document, settings.schema)
            return [_reading(draft.image, path, partial(_located, draft, path), settings) for draft in drafts]
        return [
            Reading(findings=[warning("passed-over", "is no Labelme, COCO, YOLO or MPII file, and is passed over")])
        ]
    except (ThangkaError, OSError) as cause:
        return [Reading(findings=[refusal(cause)])]
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, OverflowError) as cause:
        problem = f"lacks {cause}" if isinstance(cause, KeyError) else f"has a malformed value ({str(cause)[:80]})"
        return [Reading(findings=[refusal(ThangkaError(f"{problem}; export it again", "malformed"))])]


def _reading(item: str, path: str, make_draft: Callable[[], Draft], settings: ReadSettings) -> Reading:
    reading = Reading(item)
    try:
        draft = make_draft()
        reading.image, reading.findings = draft.image, draft.findings
        if not _is_labelled(draft):
            reading.left_out = "with no limbs labelled"
        elif is_copy(draft.embedded or draft.image):
            reading.left_out = AUGMENTED_COPIES
        else:
            reading.painting = checked_painting(draft, f"{path}#{item}" if item else path, settings)
    except (ThangkaError, OSError) as cause:
        reading.findings.append(refusal(cause))
    return reading


def _is_labelled(draft: Draft) -> bool:
    return bool(draft.limbs) or draft.complete or has_error(draft.findings)


def _read_labelme(document: dict[str, Any], path: str, stamp: str, settings: ReadSettings) -> Reading:
    draft, plain = labelme.parse(document, settings.schema), False

    def located() -> Draft:
        nonlocal plain
        if draft.embedded:  # Labelme shows this in preference to the file
            draft.image, plain = path, True
        elif _is_labelled(draft):
            draft.image, plain = labelme_image(path, draft.image, draft.declared_wh)
        return draft

    reading = _reading("", path, located, settings)
    reading.findings = draft.findings if reading.image else draft.findings + reading.findings
    reading.stamp = stamp if plain and reading.painting else ""
    return reading


def _located(draft: Draft, path: str) -> Draft:
    draft.split = split_of_file(stem_of(path)) or split_of_folders(_relative_folders(draft.image))
    if _is_labelled(draft):
        draft.image = listed_image(path, draft.image)
    return draft


def _relative_folders(stated: str) -> list[str]:
    """An absolute path names the folders of the machine that it was written on."""
    return [] if PureWindowsPath(stated).anchor else stated.split(os.sep)[:-1]


def _yolo_readings(document: dict[str, Any], path: str, settings: ReadSettings) -> Iterator[Reading]:
    layout, root = yolo.parse_settings(document, settings.schema), Path(path).parent
    if (root / str(document.get("path"))).is_dir():
        root /= str(document["path"])

    def draft(locate: Callable[[], str], split: str) -> Draft:
        image = locate()
        before, _, after = image.rpartition(f"{os.sep}images{os.sep}")
        labels = Path(os.path.join(before, "labels", after) if before else image).with_suffix(".txt")
        text = read_text(labels, settings.encoding) if labels.is_file() else ""
        parsed = yolo.parse(text, probe(image).size_wh, layout, settings.schema)
        parsed.image, parsed.split = image, split
        return parsed

    seen = set()
    for split, name in _yolo_entries(document):
        places = [Path(os.path.normpath(root / n)) for n in (name, name.removeprefix("../"))]  # as Roboflow writes it
        place = next(filter(Path.exists, places), None)
        if place is None:
            report = error if split == "train" else warning
            yield Reading(
                findings=[report("missing-split", f"its {split} entry {name!r} is missing; correct the path")]
            )
        elif place.name not in (AUGMENTED, list_file(AUGMENTED)):
            for item, locate in _yolo_images(place, root, settings.encoding):
                if item not in seen:
                    seen.add(item)
                    yield _reading(item, path, partial(draft, locate, split), settings)


def _yolo_entries(document: dict[str, Any]) -> list[tuple[str, str]]:
    """Each split with one of its folders or lists. Train comes first, and so has the images that are listed twice."""
    entries = [
        (split, name)
        for key, listed in document.items()
        if (split := split_of_word(str(key)))
        for name in ([listed] if isinstance(listed, str) else listed or [])
    ]
    return sorted(entries, key=lambda entry: SPLITS.index(entry[0]))


def _yolo_images(place: Path, root: Path, encoding: str) -> list[tuple[str, Callable[[], str]]]:
    """Of a folder or a list: each image's name, and how to find it."""
    if place.is_dir():
        return [(os.path.relpath(image, root), image.__str__) for image in find_images(place, required=False)]
    lines = [line.strip().replace("\\", os.sep) for line in read_text(place, encoding).splitlines()]
    return [(os.path.normpath(line), partial(listed_image, str(place), line)) for line in lines if line]
