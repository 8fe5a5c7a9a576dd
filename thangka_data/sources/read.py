"""Reading one label file, of whatever format, into paintings and findings."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from thangka_data.errors import Finding, ThangkaError, has_error, refusal
from thangka_data.formats import coco, labelme, mpii, yolo
from thangka_data.formats.augmented_copies import is_copy
from thangka_data.imaging.images import probe
from thangka_data.linking.draft import Draft
from thangka_data.linking.spare import NO_PLACE
from thangka_data.sources.documents import NO_LABEL_FILE, UNREADABLE, load_document, unreadable
from thangka_data.sources.locate import labelme_image, listed_image, stem_of
from thangka_data.sources.originals import original_of
from thangka_data.sources.painting import Painting, ReadSettings, checked_painting
from thangka_data.sources.stated_splits import split_of_file, split_of_folders
from thangka_data.sources.yolo_folders import YoloFolders, label_file_of
from thangka_data.utils.files import read_text, stamp_of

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
        document = load_document(path, settings.encoding)
        if labelme.is_labelme(document):
            return [_read_labelme(document, path, stamp, settings)]
        if yolo.is_yolo(document):
            return _without_repeats(_yolo_readings(document, path, settings))
        if coco.is_coco(document) or mpii.is_mpii(document):
            drafts = (coco if coco.is_coco(document) else mpii).parse(document, settings.schema)
            return _without_repeats(_reading(d.image, path, partial(_located, d, path), settings) for d in drafts)
        return [Reading(findings=[NO_LABEL_FILE])]
    except UNREADABLE as cause:
        return [Reading(findings=[unreadable(cause)])]


def _without_repeats(readings: Iterable[Reading]) -> list[Reading]:
    """That a joint has no place in the schema is said once for a file, and not for each of its images."""
    listed, said = list(readings), dict[Finding, None]()
    for reading in listed:
        said |= dict.fromkeys(finding for finding in reading.findings if finding.kind == NO_PLACE)
        reading.findings = [finding for finding in reading.findings if finding.kind != NO_PLACE]
    return [Reading(findings=list(said)), *listed] if said else listed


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
        if draft.embedded and (original := original_of(draft.embedded, path, draft.image)):
            draft.image, draft.embedded, draft.frame, plain = original, None, "upright", True
        elif draft.embedded:  # Labelme shows this in preference to the file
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
    layout = yolo.parse_settings(document, settings.schema)
    findings = list(yolo.check_flips(layout, settings.schema))
    folders, read_labels = YoloFolders(document, Path(path), settings.encoding), set()

    def draft(locate: Callable[[], str], split: str | None) -> Draft:
        image = locate()
        read_labels.add(labels := label_file_of(image))
        text = read_text(labels, settings.encoding) if os.path.isfile(labels) else ""
        parsed = yolo.parse(text, probe(image).size_wh, layout, settings.schema)
        parsed.image, parsed.split = image, split
        return parsed

    for item, locate, split in folders.images():
        yield _reading(item, path, partial(draft, locate, split), settings)
    for finding in [*findings, *folders.findings, *folders.unread(read_labels)]:
        yield Reading(findings=[finding])
