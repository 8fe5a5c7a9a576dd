"""Our COCO files, in the form that survives CVAT and Datumaro, and back.

Both keep only categories, points and each annotation's `attributes`, and CVAT takes a skeleton's extent for its box.
So each box travels as two more points, and what is known of a whole image as a skeleton of its own.
"""

import json
import math
from collections import defaultdict
from collections.abc import Iterable
from html import escape
from typing import Any

from thangka_data.core.annotation import ABSENT, VISIBLE
from thangka_data.core.schema import Schema
from thangka_data.formats.dataset_layout import VERSION

Entry = dict[str, Any]
_CORNERS = ["box_top_left", "box_bottom_right"]
_IMAGE, _HANDLE = "whole_image", "handle"  # the label of that skeleton, and its one point
_FIGURE, _REVIEWED, _NOTES, _TAG = "figure", "reviewed", "notes", "tag: "  # attributes
_NOTED = ("unlabelled_parts", "unlabelled_joints", "edited")
_NO_FIGURE = -1
_HANDLE_PLACE = 0.02  # in shares of the image, from its top left corner


def from_coco(document: Entry, schema: Schema) -> Entry:
    """`document` is one of ours."""
    categories = _categories(schema)
    ignore_id, image_category_id = (category["id"] for category in categories[-2:])
    rows = []
    for row in document["annotations"]:
        x, y, width, height = row["bbox"]
        corners = [x, y, VISIBLE, round(x + width, 2), round(y + height, 2), VISIBLE]
        if not row["iscrowd"]:
            slots = schema.parts[row["category_id"] - 1].slots
            joints = [value for slot in slots for value in row["keypoints"][3 * slot : 3 * slot + 3]]
            attributes = {_FIGURE: row["figure_id"]}
            rows.append(_skeleton(row["image_id"], row["category_id"], row["bbox"], joints + corners, attributes))
        elif row["category_id"] == 1:  # a region is listed once for each category
            rows.append(_skeleton(row["image_id"], ignore_id, row["bbox"], corners, {}))
    for image in document["images"]:
        x, y = (round(_HANDLE_PLACE * image[side], 2) for side in ("width", "height"))
        notes = {key: image[key] for key in _NOTED if key in image}
        attributes = {_REVIEWED: not image.get("unreviewed"), _NOTES: json.dumps(notes) if notes else ""}
        attributes |= {_TAG + tag: True for tag in image.get("tags", ())}
        rows.append(_skeleton(image["id"], image_category_id, [x, y, 0, 0], [x, y, VISIBLE], attributes))
    return {
        "info": {"description": document["info"]["description"]},
        "licenses": [],
        "categories": categories,
        "images": [{key: image[key] for key in ("id", "file_name", "width", "height")} for image in document["images"]],
        "annotations": [{"id": number, **row} for number, row in enumerate(rows, 1)],
    }


def _categories(schema: Schema) -> list[Entry]:
    skeletons = [
        (
            part.name,
            [*(schema.joint_names[slot] for slot in part.slots), *_CORNERS],
            [[part.slots.index(slot) + 1 for slot in bone] for bone in part.bones if set(bone) <= set(part.slots)],
        )
        for part in schema.parts
    ]
    skeletons += [(schema.ignore_labels[0], _CORNERS, [[1, 2]]), (_IMAGE, [_HANDLE], [])]
    return [
        {"id": number, "name": name, "supercategory": "", "keypoints": points, "skeleton": bones}
        for number, (name, points, bones) in enumerate(skeletons, 1)
    ]


def _skeleton(image_id: int, category_id: int, box_xywh: list[float], points: list[float], attributes: Entry) -> Entry:
    return {
        "image_id": image_id,
        "category_id": category_id,
        "bbox": box_xywh,
        "area": round(box_xywh[2] * box_xywh[3], 2),
        "iscrowd": 0,
        "segmentation": [],
        "keypoints": points,
        "num_keypoints": sum(visibility != ABSENT for visibility in points[2::3]),
        "attributes": attributes,
    }


def project_labels(schema: Schema, tags: Iterable[str]) -> list[Entry]:
    """For CVAT's raw label editor: it imports only the skeletons and attributes that a project has."""

    def attribute(name: str, input_type: str, *values: str) -> Entry:
        return {"name": name, "input_type": input_type, "mutable": False, "values": values, "default_value": values[0]}

    figure = attribute(_FIGURE, "number", str(_NO_FIGURE), str(2**31 - 1), "1")  # least, most and step
    of_image = [attribute(_REVIEWED, "checkbox", "true"), attribute(_NOTES, "text", "")]
    of_image += [attribute(_TAG + tag, "checkbox", "false") for tag in sorted(tags)]
    attributes = [*([figure] for _ in schema.parts), [], of_image]
    return [
        {
            "name": category["name"],
            "type": "skeleton",
            "attributes": own,
            "sublabels": [{"name": name, "type": "points", "attributes": []} for name in category["keypoints"]],
            "svg": _template(category["keypoints"], category["skeleton"]),
        }
        for category, own in zip(_categories(schema), attributes)
    ]


def _template(names: list[str], bones: list[list[int]]) -> str:
    """How a new skeleton is laid out, on a square of 100: the joints in a ring, between the corners."""
    places = []
    for index, name in enumerate(names):
        angle = 2 * math.pi * index / len(names)
        on_ring = round(50 + 30 * math.cos(angle)), round(50 + 30 * math.sin(angle))
        places.append(dict(zip(_CORNERS, [(5, 5), (95, 95)])).get(name, on_ring))
    lines = [
        '<line x1="{}" y1="{}" x2="{}" y2="{}" '.format(*places[start - 1], *places[end - 1])
        + f'data-type="edge" data-node-from="{start}" data-node-to="{end}"></line>'
        for start, end in bones
    ]
    circles = [
        f'<circle r="1.5" cx="{x}" cy="{y}" data-type="element node" data-element-id="{number}" '
        f'data-node-id="{number}" data-label-name="{escape(name)}"></circle>'
        for number, (name, (x, y)) in enumerate(zip(names, places), 1)
    ]
    return "\n".join([*lines, *circles])


def to_coco(document: Any) -> Any:
    """Undoes `from_coco`, after any edits. Other documents come back as they are."""
    listed = document.get("categories") if isinstance(document, dict) else None
    if not isinstance(listed, list) or not any(_has_corners(category) for category in listed):
        return document
    categories = {category["id"]: category for category in listed}
    rows, notes = [], defaultdict[Any, Entry](dict)
    for row in document["annotations"]:
        category = categories[row["category_id"]]
        if category["name"] == _IMAGE:
            notes[row["image_id"]] |= _of_image(row.get("attributes") or {})
        else:
            rows.append(_boxed(row, category["keypoints"]) if _has_corners(category) else row)
    # An image that was added in CVAT, and not labelled there, must not pass for reviewed background.
    touched = {row["image_id"] for row in document["annotations"]}
    return {
        "info": {"thangka_format": VERSION},
        "categories": [_without_corners(category) for category in listed if category["name"] != _IMAGE],
        "images": [image | notes[image["id"]] for image in document["images"] if image["id"] in touched],
        "annotations": rows,
    }


def _has_corners(category: Any) -> bool:
    return isinstance(category, dict) and all(corner in (category.get("keypoints") or ()) for corner in _CORNERS)


def _without_corners(category: Entry) -> Entry:
    if not _has_corners(category):
        return category
    names = category["keypoints"]
    kept = {number: name for number, name in enumerate(names, 1) if name not in _CORNERS}
    renumbered = {number: position for position, number in enumerate(kept, 1)}
    bones = [[renumbered[end] for end in bone] for bone in category.get("skeleton") or () if set(bone) <= set(kept)]
    return category | {"keypoints": list(kept.values()), "skeleton": bones}


def _boxed(row: Entry, names: list[str]) -> Entry:
    """A skeleton with a corner switched off has no box."""
    values = list(map(float, row["keypoints"]))
    if len(values) != 3 * len(names):
        raise ValueError(f"annotation {row.get('id')} has not {len(names)} points")
    points = {name: values[3 * index : 3 * index + 3] for index, name in enumerate(names)}
    xs, ys, visibilities = zip(*(points.pop(corner) for corner in _CORNERS))
    box = [min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)] if all(visibilities) else None
    figure = (row.get("attributes") or {}).get(_FIGURE, "")
    figure = _NO_FIGURE if figure == "" else int(float(figure))
    joints = [value for point in points.values() for value in point]
    return row | {"bbox": box, "keypoints": joints, "figure_id": None if figure == _NO_FIGURE else figure}


def _of_image(attributes: Entry) -> Entry:
    ticked = {name for name, value in attributes.items() if str(value).lower() == "true"}
    notes = json.loads(attributes.get(_NOTES) or "{}")
    return {key: notes[key] for key in _NOTED if key in notes} | {
        "tags": [name.removeprefix(_TAG) for name in ticked if name.startswith(_TAG)],
        "unreviewed": _REVIEWED in attributes and _REVIEWED not in ticked,
    }
