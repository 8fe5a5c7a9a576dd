"""COCO keypoints: reading anyone's, and writing ours."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import orjson

from thangka_data.core.annotation import Annotation
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.linking.draft import Draft, declared_size
from thangka_data.linking.instances import Instance, add_instances

VERSION = 1
Entry = dict[str, Any]


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and all(key in document for key in ("images", "annotations", "categories"))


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

    def instance(entry: Entry) -> Instance:
        category, (x, y, width, height) = categories[entry["category_id"]], entry["bbox"]
        names, points = [str(name) for name in category.get("keypoints") or []], entry.get("keypoints") or []
        figure = entry.get("figure_id")
        box = x, y, x + width, y + height
        figure = None if figure is None else int(figure)
        return Instance(
            str(category["name"]), box, names, points, bool(entry.get("iscrowd")), figure, entry.get("score")
        )

    for image, entries in by_image(document):
        if "augmentation" not in image:
            draft = Draft(
                image["file_name"].replace("\\", os.sep), None, declared_size(image.get("width"), image.get("height"))
            )
            draft.unlabelled_parts, draft.unlabelled_joints = map(set, unlabelled_in(image, schema))
            draft.unreviewed = bool(image.get("unreviewed"))
            yield add_instances(draft, map(instance, entries), schema)


def unlabelled_in(image: Entry, schema: Schema) -> tuple[frozenset[int], frozenset[int]]:
    parts, joints = image.get("unlabelled_parts", ()), image.get("unlabelled_joints", ())
    return (
        frozenset(index for index, name in enumerate(schema.part_names) if name in parts),
        frozenset(slot for slot, name in enumerate(schema.joint_names) if name in joints),
    )


def encode(annotation: Annotation, schema: Schema) -> tuple[Entry, str]:
    """An image's entry, and its annotations as JSON lines. Both lack ids, so they can be kept and joined later."""
    image: Entry = {"width": annotation.size_wh[0], "height": annotation.size_wh[1]}
    if annotation.unlabelled_parts:
        image["unlabelled_parts"] = [schema.part_names[index] for index in sorted(annotation.unlabelled_parts)]
    if annotation.unlabelled_joints:
        image["unlabelled_joints"] = [schema.joint_names[slot] for slot in sorted(annotation.unlabelled_joints)]
    blank: list[float] = [0] * (3 * len(schema.joints))

    def line(part: int, box: list[float], points: list[float], figure: int | None) -> bytes:
        width, height = round(box[2] - box[0], 2), round(box[3] - box[1], 2)
        entry = {
            "category_id": part + 1,
            "bbox": [box[0], box[1], width, height],
            "area": round(width * height, 2),
            "iscrowd": int(figure is None),
            "keypoints": points,
            "num_keypoints": len(points) // 3 - points[2::3].count(0),
            "segmentation": [],
            "figure_id": -1 if figure is None else figure,
        }
        return orjson.dumps(entry)

    lines = []
    for part, box, points, figure in zip(
        annotation.classes.tolist(),
        annotation.boxes_xyxy.round(2).tolist(),
        annotation.keypoints.round(2).reshape(-1, len(blank)).tolist(),
        annotation.figures.tolist(),
    ):
        points[2::3] = map(int, points[2::3])
        lines.append(line(part, box, points, figure))
    for box in annotation.ignore_xyxy.round(2).tolist():
        rest = line(0, box, blank, None).partition(b",")[2]
        lines += [b'{"category_id":%d,%s' % (part + 1, rest) for part in range(len(schema.parts))]
    return image, b"\n".join(lines).decode()


def dump(images: Iterable[tuple[Entry, str]], schema: Schema) -> Iterator[bytes]:
    """A whole file, in pieces, from what `encode` returned. It is ASCII: pycocotools reads in the locale's encoding."""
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
    yield json.dumps({"info": info, "licenses": [], "categories": categories})[:-1].encode() + b', "annotations": ['
    entries, written = [], 0
    for image_id, (image, lines) in enumerate(images, 1):  # pycocotools takes id 0 for "unmatched"
        entries.append({"id": image_id, **image})
        rows = [f'{{"id":{written + n},"image_id":{image_id},{row[1:]}' for n, row in enumerate(lines.splitlines(), 1)]
        if rows:
            yield ((",\n" if written else "\n") + ",\n".join(rows)).encode()
            written += len(rows)
    yield b'],\n"images": ' + json.dumps(entries).encode() + b"}\n"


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
