"""Ultralytics pose datasets: `data.yaml` and one text file for each image."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import yaml

from thangka_data.core.annotation import ABSENT, VISIBLE, Annotation
from thangka_data.core.packing import STEPS, PackedAnnotation, pack
from thangka_data.core.schema import Schema
from thangka_data.errors import Finding, ThangkaError, warning
from thangka_data.formats.categories import (
    Names,
    disputed_flips,
    never_marks_neck,
    order_of_nameless,
    parts_without_category,
    stated_flips,
    with_visible_neck,
)
from thangka_data.formats.dataset_layout import AUGMENTED
from thangka_data.linking.draft import MAX_SHAPES, Draft
from thangka_data.linking.instances import Instance, add_instances


def dump(annotation: Annotation) -> bytes:
    return dump_packed(pack(annotation), annotation.keypoints.shape[1])


def dump_packed(labels: PackedAnnotation, slots: int) -> bytes:
    width, height = labels.size_wh
    limbs = list(labels.limb_rows())
    points = ["0 0 0"] * (len(limbs) * slots)
    for place, x, y, visibility in labels.joint_rows():
        points[place] = f"{x / STEPS / width:.6f} {y / STEPS / height:.6f} {visibility}"
    rows = []
    for index, (part, _, left, top, right, bottom) in enumerate(limbs):
        x1, y1 = left / STEPS, top / STEPS
        x2, y2 = x1 + (right - left) / STEPS, y1 + (bottom - top) / STEPS
        centre = f"{(x1 + x2) / 2 / width:.6f} {(y1 + y2) / 2 / height:.6f}"
        joints = " ".join(points[index * slots : (index + 1) * slots])
        rows.append(f"{part} {centre} {(x2 - x1) / width:.6f} {(y2 - y1) / height:.6f} {joints}\n")
    return "".join(rows).encode()


def dump_list(images: list[str]) -> bytes:
    """`./` makes a path relative to the list."""
    return "".join(f"./{path}\n" for path in images).encode()


def dump_settings(schema: Schema, entries: dict[str, str]) -> bytes:
    """`entries` has each split's folder or list.

    There is no `path`: Ultralytics would resolve a relative one against the working directory.
    """
    settings = {
        "train": [entries["train"], entries[AUGMENTED]] if AUGMENTED in entries else entries["train"],
        "val": entries["val"],
        "test": entries["test"],
        "names": dict(enumerate(schema.part_names)),
        "kpt_shape": [len(schema.joints), 3],
        "flip_idx": schema.flips,
        "kpt_names": {index: list(schema.joint_names) for index in range(len(schema.parts))},
        "kpt_oks_sigmas": schema.sigmas.tolist(),
    }
    if schema.part_flips != sorted(schema.part_flips):
        del settings["flip_idx"]  # Ultralytics cannot swap classes, and without this key it does not mirror
    return yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, width=200).encode()


@dataclass(frozen=True)
class Description:
    """What a dataset's settings say of its classes and joints."""

    classes: dict[int, str]
    joint_names: dict[int, Names]  # empty if they are not named
    joints: int
    columns: int  # for each joint: 2, or 3 with visibility
    flip_idx: list[int] | None  # None if it swaps nothing: Roboflow writes that whatever the joints are


def is_yolo(settings: Any) -> bool:
    return isinstance(settings, dict) and "kpt_shape" in settings and "names" in settings


def as_settings(document: Any) -> Any:
    """Label Studio and X-AnyLabeling describe their YOLO files in their own ways. Other documents stay as they are."""
    if not isinstance(document, dict):
        return document
    if document.keys() == {"categories", "info"} and all("keypoints" in entry for entry in document["categories"]):
        categories = sorted(document["categories"], key=lambda entry: entry["id"])
        classes = {entry["name"]: entry["keypoints"] for entry in categories}
    elif "has_visible" in document and isinstance(document.get("classes"), dict):
        classes = {name: joints or [] for name, joints in document["classes"].items()}
    else:
        return document
    shape = [max(map(len, classes.values())), 3 if document.get("has_visible", True) else 2]
    return {"names": list(classes), "kpt_names": dict(enumerate(classes.values())), "kpt_shape": shape}


def describe(settings: dict[str, Any]) -> Description:
    names, (joints, columns) = settings["names"], map(int, settings["kpt_shape"])
    classes = {int(k): str(name) for k, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    if not 0 < joints <= MAX_SHAPES or columns not in (2, 3):
        raise ThangkaError("its kpt_shape is not a number of joints and 2 or 3; correct it")
    flip_idx = [int(index) for index in settings.get("flip_idx") or range(joints)]
    if len(flip_idx) != joints or any(not 0 <= b < joints or flip_idx[b] != a for a, b in enumerate(flip_idx)):
        raise ThangkaError(f"its flip_idx does not pair up {joints} joints, counted from 0; correct it")
    joint_names = _joint_names(settings.get("kpt_names"), classes)
    if any(len(own) > joints for own in joint_names.values()):
        raise ThangkaError(f"its kpt_names has more than the {joints} joints of its kpt_shape; correct it")
    return Description(classes, joint_names, joints, columns, None if flip_idx == sorted(flip_idx) else flip_idx)


def _joint_names(stated: Any, classes: dict[int, str]) -> dict[int, Names]:
    """From one list for all classes, or one for each by its number or its name."""
    if not stated:
        return {}
    if not isinstance(stated, dict):
        stated = dict(enumerate(stated)) if isinstance(stated[0], list) else dict.fromkeys(classes, stated)
    by_text = {str(key): tuple(map(str, names or ())) for key, names in stated.items()}
    return {index: by_text.get(str(index), by_text.get(name, ())) for index, name in classes.items()}


def parse_settings(settings: dict[str, Any], schema: Schema) -> Description:
    """With every joint named."""
    layout = describe(settings)
    if layout.joint_names:
        return layout
    order = order_of_nameless(list(layout.classes.values()), layout.joints, schema, layout.flip_idx)
    return replace(layout, joint_names=dict(zip(layout.classes, order)))


def flips_beyond(layout: Description, schema: Schema) -> dict[str, str]:
    """The joints that `flip_idx` pairs and the schema does not. It serves all classes, so they must have one list."""
    lists = set(layout.joint_names.values()) - {()}
    if layout.flip_idx is None or len(lists) != 1:
        return {}
    stated = stated_flips(lists.pop(), layout.flip_idx, schema)
    return {name: flip for name, flip in stated.items() if name != flip and {name, flip} <= schema.without_flip}


def check_flips(layout: Description, schema: Schema) -> Iterator[Finding]:
    if beyond := flips_beyond(layout, schema):
        name, flip = min(beyond.items())
        message = f"its flip_idx pairs {name!r} with {flip!r}, and the schema does not; give them a `flip` there"
        raise ThangkaError(message, "flip")
    lists = [names for names in layout.joint_names.values() if names]
    if layout.flip_idx and lists and all(disputed := [disputed_flips(n, layout.flip_idx, schema) for n in lists]):
        yield warning("flip", f"its flip_idx and the schema differ on {disputed[0][0]!r}; the schema's flips are used")


def parse(text: str, size_wh: tuple[int, int], layout: Description, schema: Schema) -> Draft:
    lines = enumerate(text.splitlines(), 1)
    instances = [_instance(line, number, size_wh, layout) for number, line in lines if line.strip()]
    if instances and never_marks_neck(instances[0].names, (instance.points for instance in instances)):
        instances = [replace(instance, points=with_visible_neck(instance.points)) for instance in instances]
    lacking = parts_without_category(layout.classes.values(), schema)
    return add_instances(Draft(declared_wh=size_wh, frame="upright", unlabelled_parts=lacking), instances, schema)


def _instance(line: str, number: int, size_wh: tuple[int, int], layout: Description) -> Instance:
    """A row has no joints, its class's own, or those padded to the longest class."""
    width, height = size_wh
    try:
        part, x, y, box_width, box_height, *values = map(float, line.split())
        if part not in layout.classes or max(x, y) > 2:
            raise ValueError
        names = layout.joint_names[int(part)]
        if len(values) / layout.columns not in (0, len(names), layout.joints):
            raise ValueError
    except ValueError:
        message = f"line {number} is not a class, a box and {layout.joints} joints in shares of the image; correct it"
        raise ThangkaError(message, "bad-shape") from None
    points = []
    for start in range(0, len(values), layout.columns):
        px, py, *stated = values[start : start + layout.columns]
        points += [px * width, py * height, stated[0] if stated else VISIBLE if max(px, py) > 0 else ABSENT]
    left, top = (x - box_width / 2) * width, (y - box_height / 2) * height
    box = left, top, left + box_width * width, top + box_height * height
    return Instance(layout.classes[int(part)], box, names, points)
