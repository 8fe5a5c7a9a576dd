"""Reading one label file, of whatever format, into paintings and findings."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from thangka_data.core.schema import read_yaml
from thangka_data.errors import Finding, ThangkaError, has_error, refusal, warning
from thangka_data.formats import coco, labelme, mpii, yolo
from thangka_data.formats.dataset_layout import SPLITS
from thangka_data.imaging.images import find_images, probe
from thangka_data.linking.draft import Draft
from thangka_data.sources.locate import labelme_image, listed_image, stem_of
from thangka_data.sources.painting import Painting, ReadSettings, checked_painting
from thangka_data.utils.files import read_json, read_text, stamp_of

MAX_FILE_BYTES = 512 * 2**20
_SPLIT_IN_NAME = re.compile(r"(?:^|[^a-z])(train|val|test)(?:idation|id|ing)?\d*$")


@dataclass(slots=True)
class Reading:
    """What a file says of one image. In files that list many, `item` names it."""

    item: str = ""
    image: str = ""
    painting: Painting | None = None
    findings: list[Finding] = field(default_factory=list)
    empty: bool = False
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
            return [_reading(item, path, make, settings) for item, make in _yolo_drafts(document, path, settings)]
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
        reading.empty = not draft.limbs and not has_error(draft.findings)
        if not reading.empty:
            reading.painting = checked_painting(draft, f"{path}#{item}" if item else path, settings)
    except (ThangkaError, OSError) as cause:
        reading.findings.append(refusal(cause))
    return reading


def _read_labelme(document: dict[str, Any], path: str, stamp: str, settings: ReadSettings) -> Reading:
    draft, plain = labelme.parse(document, settings.schema), False

    def located() -> Draft:
        nonlocal plain
        if draft.embedded:  # Labelme shows this in preference to the file
            draft.image, plain = path, True
        elif draft.limbs or has_error(draft.findings):
            draft.image, plain = labelme_image(path, draft.image, draft.declared_wh)
        return draft

    reading = _reading("", path, located, settings)
    reading.findings = draft.findings if reading.image else draft.findings + reading.findings
    reading.stamp = stamp if plain and reading.painting else ""
    return reading


def _located(draft: Draft, path: str) -> Draft:
    if draft.limbs or has_error(draft.findings):
        draft.image = listed_image(path, draft.image)
    split = _SPLIT_IN_NAME.search(stem_of(path).lower())
    draft.split = split[1] if split else None
    return draft


def _yolo_drafts(
    document: dict[str, Any], path: str, settings: ReadSettings
) -> Iterator[tuple[str, Callable[[], Draft]]]:
    layout, root = yolo.parse_settings(document, settings.schema), Path(path).parent
    if (root / str(document.get("path"))).is_dir():
        root /= str(document["path"])

    def draft(image: Path, split: str) -> Draft:
        before, _, after = str(image).rpartition(f"{os.sep}images{os.sep}")
        labels = (Path(before, "labels", after) if before else image).with_suffix(".txt")
        text = read_text(labels, settings.encoding) if labels.is_file() else ""
        parsed = yolo.parse(text, probe(image).size_wh, layout, settings.schema)
        parsed.image, parsed.split = str(image), split
        return parsed

    seen = set()
    for split in SPLITS:
        listed = document.get(split) or []
        for name in [listed] if isinstance(listed, str) else listed:
            folder = Path(os.path.normpath(root / name))
            if folder.is_file() or not (folder.is_dir() or split != "train"):
                raise ThangkaError(f"its {split} entry {name!r} is no folder; name a folder of images")
            if folder.name != "augmented" and folder not in seen and folder.is_dir():
                seen.add(folder)
                for image in find_images(folder, required=False):
                    yield os.path.relpath(image, root), partial(draft, image, split)
