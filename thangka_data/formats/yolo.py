"""Ultralytics pose datasets: `data.yaml` and one text file for each image."""

from dataclasses import dataclass
from typing import Any

import yaml

from thangka_data.core.annotation import ABSENT, VISIBLE, Annotation
from thangka_data.core.packing import STEPS, PackedAnnotation, pack
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.formats.categories import parts_without_category
from thangka_data.formats.dataset_layout import AUGMENTED
from thangka_data.linking.draft import Draft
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
    return yaml.safe_dump(settings, sort_keys=False, default_flow_style=None, width=200).encode()


@dataclass(frozen=True)
class Layout:
    """What the numbers in a label file mean."""

    classes: dict[int, str]
    joint_names: dict[int, list[str]]
    joints: int
    columns: int  # for each joint: 2, or 3 with visibility


def is_yolo(settings: Any) -> bool:
    return isinstance(settings, dict) and "kpt_shape" in settings and "names" in settings


def parse_settings(settings: dict[str, Any], schema: Schema) -> Layout:
    names, (joints, columns) = settings["names"], settings["kpt_shape"]
    classes = {int(k): str(name) for k, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    stated = settings.get("kpt_names")
    if not stated and joints != len(schema.joints):
        raise ThangkaError(f"has {joints} joints without names; add kpt_names, or give a --schema with as many")
    if not isinstance(stated, dict):
        stated = dict.fromkeys(classes, stated or schema.joint_names)
    return Layout(classes, {index: list(map(str, stated[index])) for index in classes}, int(joints), int(columns))


def parse(text: str, size_wh: tuple[int, int], layout: Layout, schema: Schema) -> Draft:
    width, height = size_wh
    instances = []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip():
            continue
        try:
            part, x, y, box_width, box_height, *values = map(float, line.split())
            if len(values) != layout.joints * layout.columns or part not in layout.classes or max(x, y) > 2:
                raise ValueError
        except ValueError:
            message = (
                f"line {number} is not a class, a box and {layout.joints} joints in shares of the image; correct it"
            )
            raise ThangkaError(message, "bad-shape") from None
        points = []
        for start in range(0, len(values), layout.columns):
            px, py, *stated = values[start : start + layout.columns]
            points += [px * width, py * height, stated[0] if stated else VISIBLE if max(px, py) > 0 else ABSENT]
        left, top = (x - box_width / 2) * width, (y - box_height / 2) * height
        box = left, top, left + box_width * width, top + box_height * height
        instances.append(Instance(layout.classes[int(part)], box, layout.joint_names[int(part)], points))
    lacking = parts_without_category(layout.classes.values(), schema)
    return add_instances(Draft(declared_wh=size_wh, frame="upright", unlabelled_parts=lacking), instances, schema)
