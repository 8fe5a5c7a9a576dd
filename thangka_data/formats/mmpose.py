"""What MMPose needs beside COCO files: a description of the joints, and a config."""

from collections.abc import Collection
from pathlib import Path
from pprint import pformat
from string import Template
from typing import Any

from thangka_data.core.schema import Schema
from thangka_data.formats.dataset_layout import AUGMENTED

CONFIG, METAINFO = "config.py", "metainfo.py"
FILES = f"""\
| | |
|---|---|
| `images/`, `annotations/` | The images by split, and their COCO keypoints. `iscrowd` marks ignore regions |
| `{METAINFO}` | The joints, with their flips, bones and sigmas |
| `{CONFIG}` | Loaders, evaluators and a top-down ResNet-50: `python tools/train.py {CONFIG}` in MMPose 1.x |"""


def from_coco(document: dict[str, Any]) -> dict[str, Any]:
    """The bottom-up loader masks what it cannot learn from by its outline, and fails on an empty one."""
    for row in document["annotations"]:
        x, y, width, height = row["bbox"]
        right, bottom = round(x + width, 2), round(y + height, 2)
        row["segmentation"] = [[x, y, right, y, right, bottom, x, bottom]]
    return document


def dump_metainfo(schema: Schema) -> bytes:
    names = schema.joint_names
    swaps = ["" if other == slot else names[other] for slot, other in enumerate(schema.flips)]
    bones = dict.fromkeys((names[start], names[end]) for part in schema.parts for start, end in part.bones)
    info = {
        "dataset_name": "limbs",
        "keypoint_info": {slot: {"id": slot, "name": name, "swap": swaps[slot]} for slot, name in enumerate(names)},
        "skeleton_info": {number: {"id": number, "link": bone} for number, bone in enumerate(bones)},
        "joint_weights": [1.0] * len(names),
        "sigmas": schema.sigmas.tolist(),
    }
    text = f"dataset_info = (\n{pformat(info, width=120, sort_dicts=False)}\n)\n"
    return text.encode("ascii", "backslashreplace")  # MMEngine reads it in the locale's encoding too


def dump_config(schema: Schema, splits: Collection[str]) -> bytes:
    """`splits` are those that have images."""
    template = Template(Path(__file__).with_name("mmpose_config.txt").read_text("utf-8"))
    trained_on = [split for split in ("train", AUGMENTED) if split in splits] or ["train"]
    held_out = [split for split in ("val", "test") if split in splits]
    return template.substitute(joints=len(schema.joints), trained_on=trained_on, held_out=held_out).encode()
