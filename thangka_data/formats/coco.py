"""COCO keypoints: reading anyone's, and writing ours."""

import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from itertools import count
from tempfile import SpooledTemporaryFile
from typing import Any

import msgspec
import numpy as np

from thangka_data.core.annotation import ABSENT, Annotation
from thangka_data.core.covering import cover_polygon
from thangka_data.core.packing import STEPS, PackedAnnotation, pack
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError, has_error
from thangka_data.formats.categories import (
    never_marks_neck,
    order_of_nameless,
    parts_without_category,
    with_visible_neck,
)
from thangka_data.formats.dataset_layout import VERSION
from thangka_data.linking.draft import Box, Draft, Frame, are_coordinates, declared_size
from thangka_data.linking.instances import Instance, add_instances
from thangka_data.linking.labels import vocabulary_of

Entry = dict[str, Any]
BEFORE_ANNOTATIONS, BEFORE_IMAGES = b'"annotations": [', b'],\n"images": ['
_BLOCK_BYTES = 4 * 2**20
_NONE = frozenset[int]()  # shared, since even an empty one takes 216 bytes


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and all(key in document for key in ("images", "annotations", "categories"))


def is_ours(document: Entry) -> bool:
    return isinstance(document.get("info"), dict) and "thangka_format" in document["info"]


def by_image(document: Entry) -> Iterator[tuple[Entry, list[Entry]]]:
    entries: dict[Any, list[Entry]] = defaultdict(list)
    for entry in document["annotations"]:
        entries[entry["image_id"]].append(entry)
    ids = {image["id"] for image in document["images"]}
    if len(ids) < len(document["images"]) or not ids.issuperset(entries):
        raise ThangkaError("its image ids repeat, or an annotation names an image that is not listed; correct the file")
    return ((image, entries[image["id"]]) for image in document["images"])


def parse(document: Entry, schema: Schema) -> Iterator[Draft]:
    """One draft for each image, of limbs or of whole people. `image` is the `file_name`."""
    categories = {category["id"]: category for category in document["categories"]}
    named = {key: tuple(map(str, category.get("keypoints") or ())) for key, category in categories.items()}
    unmarked = {key for key in named if never_marks_neck(named[key], _points_of(document, key))}
    names_by_order = cache(partial(order_of_nameless, schema=schema))

    def instance(entry: Entry) -> Instance:
        key, points = entry["category_id"], entry.get("keypoints") or []
        category, names, figure = str(categories[key]["name"]), named[key], entry.get("figure_id")
        figure = None if figure is None else int(figure)
        if figure is not None and not -1 <= figure < 2**31:
            raise ValueError(f"figure_id {figure}")
        if not names and any(points[2::3]):
            names = names_by_order((category,), len(points) // 3)[0]
        is_classless = is_loose_points(categories[key]) and not vocabulary_of(schema).parse(category, False)
        points = with_visible_neck(points) if key in unmarked else points
        crowd, score = _is_crowd(entry), entry.get("score")
        return Instance(None if is_classless else category, box_of(entry), names, points, crowd, figure, score)

    def is_region(entry: Entry) -> bool:
        """A person who could not be split into limbs is ignored too, but by the whole box."""
        label = vocabulary_of(schema).parse(str(categories[entry["category_id"]]["name"]), False)
        return _is_crowd(entry) or (label is not None and label.meaning == "ignore")

    lacking = parts_without_category((str(category["name"]) for category in categories.values()), schema)
    frame = _frame(document)
    if is_ours(document) and document["info"]["thangka_format"] > VERSION:
        raise ThangkaError("was written by a newer thangka; upgrade it")
    for image, entries in by_image(document):
        if "augmentation" in image:
            continue
        name = image["file_name"].replace("\\", os.sep)
        draft = Draft(name, declared_wh=declared_size(image.get("width"), image.get("height")), frame=frame)
        draft.unlabelled_parts |= lacking | positions_of(image.get("unlabelled_parts", ()), schema.part_names)
        draft.unlabelled_joints |= positions_of(image.get("unlabelled_joints", ()), schema.joint_names)
        draft.tags = _tags(image)
        draft.unreviewed = bool(image.get("unreviewed"))
        draft.edited = draft.unreviewed and bool(image.get("edited"))
        draft.complete = is_ours(document) and not draft.unreviewed
        add_instances(draft, map(instance, entries), schema)
        draft.unlabelled_parts -= lacking & {limb.label.position for limb in draft.limbs}  # boxed from loose points
        if draft.ignored and not has_error(draft.findings):
            outlines = {box_of(entry): entry.get("segmentation") for entry in entries if is_region(entry)}
            draft.ignored = [piece for box in draft.ignored for piece in _covering(outlines.get(box)) or [box]]
        yield draft


def _is_crowd(entry: Entry) -> bool:
    return bool(int(entry.get("iscrowd") or 0))  # the text "0" would count as true


def _tags(image: Entry) -> set[str]:
    tags = image.get("tags")
    return {tag for tag in tags if isinstance(tag, str)} if isinstance(tags, list) else set()


def _points_of(document: Entry, category_id: Any) -> Iterator[list[float]]:
    return (entry.get("keypoints") or [] for entry in document["annotations"] if entry["category_id"] == category_id)


def is_loose_points(category: Entry) -> bool:
    """Label Studio saves points apart from their box, in a category of its own making."""
    return category["name"] == "default" and bool(category.get("keypoints"))


def _frame(document: Entry) -> Frame:
    """COCO's coordinates are those of the pixels as stored, but tools that run in a browser show images upright."""
    info = document.get("info")
    is_from_cvat = any("attributes" in entry for entry in document["annotations"][:1])
    is_from_browser = is_from_cvat or (isinstance(info, dict) and info.get("contributor") == "Label Studio")
    return "unknown" if is_from_browser else "stored"


def box_of(entry: Entry) -> Box | None:
    if not entry.get("bbox"):
        return None
    x, y, width, height = map(float, entry["bbox"])
    return x, y, x + width, y + height


def _covering(segmentation: Any) -> list[Box]:
    """Nothing unless it is a list of polygons."""
    if not isinstance(segmentation, list) or not all(len(xy) >= 6 and are_coordinates(xy) for xy in segmentation):
        return []
    return [box for xy in segmentation for box in cover_polygon(list(zip(xy[::2], xy[1::2])))]


def positions_of(wanted: Collection[str], names: list[str]) -> frozenset[int]:
    return frozenset(position for position, name in enumerate(names) if name in wanted) if wanted else _NONE


class _Row(msgspec.Struct, gc=False):
    """One of the file's annotations: a limb, or an ignore region for one category."""

    id: int
    image_id: int
    category_id: int
    bbox: tuple[float, float, float, float]
    area: float
    iscrowd: int
    keypoints: list[float]
    num_keypoints: int
    segmentation: tuple[()]
    figure_id: int


def dump(images: Iterable[tuple[Entry, Annotation]], schema: Schema) -> Iterator[bytes]:
    return dump_packed(((entry, pack(annotation)) for entry, annotation in images), schema)


def dump_packed(images: Iterable[tuple[Entry, PackedAnnotation]], schema: Schema) -> Iterator[bytes]:
    """A whole file in pieces, an annotation to a line. Each entry has `file_name`, and any keys of our own.

    It is ASCII, since pycocotools reads in the locale's encoding, and ids start at 1, since it takes 0 for "unmatched".
    """
    categories = [
        {
            "id": index + 1,
            "name": part.name,
            "supercategory": "limb",
            "keypoints": schema.joint_names,
            "skeleton": [[start + 1, end + 1] for start, end in part.bones],
        }
        for index, part in enumerate(schema.parts)
    ]
    info = {"description": "Limbs and joints", "thangka_format": VERSION, "schema": schema.document}
    yield f'{{"info": {json.dumps(info)}, "licenses": [], "categories": {json.dumps(categories)}, '.encode()
    yield BEFORE_ANNOTATIONS
    row_ids, encoder, separator = count(1), msgspec.json.Encoder(), b"\n"
    with SpooledTemporaryFile(_BLOCK_BYTES) as entries:  # they come last, and the provenance of copies is bulky
        for image_id, (entry, annotation) in enumerate(images, 1):
            if image_id > 1:
                entries.write(b", ")
            entries.write(json.dumps(_image_entry(image_id, entry, annotation, schema)).encode())
            if rows := _rows(annotation, image_id, row_ids, schema):
                yield separator + b",\n".join(map(encoder.encode, rows))
                separator = b",\n"
        yield BEFORE_IMAGES
        entries.seek(0)
        yield from iter(partial(entries.read, _BLOCK_BYTES), b"")
    yield b"]}\n"


def _image_entry(image_id: int, entry: Entry, annotation: PackedAnnotation, schema: Schema) -> Entry:
    width, height = annotation.size_wh
    image = {"id": image_id, "file_name": entry.get("file_name"), "width": width, "height": height}
    if annotation.unlabelled_parts:
        image["unlabelled_parts"] = [schema.part_names[index] for index in sorted(annotation.unlabelled_parts)]
    if annotation.unlabelled_joints:
        image["unlabelled_joints"] = [schema.joint_names[slot] for slot in sorted(annotation.unlabelled_joints)]
    if annotation.tags:
        image["tags"] = list(annotation.tags)
    return image | entry


def _rows(labels: PackedAnnotation, image_id: int, ids: Iterator[int], schema: Schema) -> list[_Row]:
    slots, rows = len(schema.joints), []
    for part, figure, x1, y1, x2, y2 in labels.limb_rows():
        box, area = _box_and_area(x1, y1, x2, y2)
        rows.append(_Row(next(ids), image_id, part + 1, box, area, 0, [0.0, 0.0, ABSENT] * slots, 0, (), figure))
    for place, x, y, visibility in labels.joint_rows():
        row, start = rows[place // slots], place % slots * 3
        row.keypoints[start : start + 3] = x / STEPS, y / STEPS, visibility
        row.num_keypoints += 1
    for corners in labels.ignored_rows():
        box, area = _box_and_area(*corners)
        blank: list[float] = [0] * (3 * slots)
        rows += [
            _Row(next(ids), image_id, part + 1, box, area, 1, blank, 0, (), -1) for part in range(len(schema.parts))
        ]
    return rows


def _box_and_area(x1: int, y1: int, x2: int, y2: int) -> tuple[tuple[float, float, float, float], float]:
    width, height = (x2 - x1) / STEPS, (y2 - y1) / STEPS
    return (x1 / STEPS, y1 / STEPS, width, height), round(width * height, 2)


def results(annotation: Annotation, image_id: int) -> list[Entry]:
    """Predictions in COCO's results format."""
    scores = np.ones(len(annotation)) if annotation.scores is None else annotation.scores
    return [
        {
            "image_id": image_id,
            "category_id": int(annotation.classes[row]) + 1,
            "bbox": [*box[:2].round(2).tolist(), *(box[2:] - box[:2]).round(2).tolist()],
            "keypoints": annotation.keypoints[row].round(2).ravel().tolist(),
            "score": round(float(scores[row]), 5),
            "figure_id": int(annotation.figures[row]),
        }
        for row, box in enumerate(annotation.boxes_xyxy)
    ]
