"""The classes that COCO, YOLO and MPII files list."""

from collections.abc import Sequence
from typing import Any

from thangka_data.core.schema import default_schema
from thangka_data.drafting.classes import Classes, numbered_joints
from thangka_data.drafting.drawn import Drawings, Shape
from thangka_data.formats import coco, yolo
from thangka_data.linking.labels import vocabulary_of
from thangka_data.linking.standards import standard_order


def add_yolo(classes: Classes, settings: dict[str, Any]) -> None:
    layout = yolo.describe(settings)
    lists = layout.joint_names or dict.fromkeys(
        layout.classes, _names_for(list(layout.classes.values()), layout.joints, layout.flip_idx)
    )
    for index, name in layout.classes.items():
        classes.add(name, lists[index])
    first, *others = set(lists.values()) - {()} or {()}
    if not others and len(first) == layout.joints:  # these keys serve all classes, so those must have one list
        names = [classes.spelling(name, True) for name in first]
        classes.flips |= {name: names[flip] for name, flip in zip(names, layout.flip_idx or ()) if name != names[flip]}
        classes.sigmas |= zip(names, map(float, settings.get("kpt_oks_sigmas") or ()))


def add_coco(classes: Classes, drawings: Drawings, document: dict[str, Any]) -> None:
    """A category that has neither joints nor annotations is left out: Roboflow adds one."""
    categories = {category["id"]: category for category in document["categories"]}
    counts: dict[Any, int] = {}  # by category that is used, its number of joints
    for entry in document["annotations"]:
        points = entry.get("keypoints") or []
        counts[entry["category_id"]] = max(counts.get(entry["category_id"], 0), len(points) // 3 if any(points) else 0)
    for key, category in categories.items():
        name, names = str(category["name"]), list(map(str, category.get("keypoints") or ()))
        if coco.is_loose_points(category) or not (names or key in counts):
            continue
        count = counts.get(key, 0)
        names = names[: count or None] or list(_names_for([name], count, None))  # Human-Art lists more than it gives
        classes.add(name, names, _bones(category.get("skeleton") or [], names))
    if any(map(coco.is_loose_points, categories.values())):
        for _, entries in coco.by_image(document):
            drawings.add([shape for entry in entries for shape in _shapes(entry, categories[entry["category_id"]])])


def _names_for(classes: list[str], count: int, flip_idx: list[int] | None) -> tuple[str, ...]:
    """For joints that have none. A size alone says nothing unless the class is a person."""
    labels = [vocabulary_of(default_schema()).parse(name, False) for name in classes]
    is_telling = flip_idx or any(label and label.meaning == "person" for label in labels)
    if any(labels) and count == len(default_schema().joints) and not is_telling:
        return tuple(default_schema().joint_names)
    return tuple((standard_order(count, flip_idx) if is_telling else None) or numbered_joints(count))


def _bones(skeleton: Sequence[Sequence[int]], names: list[str]) -> list[tuple[str, str]]:
    """COCO counts from 1, and some tools from 0. CrowdPose's is COCO's, which does not fit its joints."""
    ends = [end for bone in skeleton for end in bone]
    first = 0 if 0 in ends else 1
    if not all(isinstance(end, int) and first <= end < len(names) + first for end in ends):
        return []
    return [(names[start - first], names[end - first]) for start, end in skeleton]


def _shapes(entry: dict[str, Any], category: dict[str, Any]) -> list[Shape]:
    if not coco.is_loose_points(category):
        box = coco.box_of(entry)
        return [Shape(str(category["name"]), "rectangle", box)] if box else []
    values = entry.get("keypoints") or []
    points = zip(category["keypoints"], values[::3], values[1::3], values[2::3])
    return [Shape(str(name), "point", (x, y, x, y)) for name, x, y, visibility in points if visibility]
