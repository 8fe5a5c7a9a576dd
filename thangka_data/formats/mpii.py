"""MPII in the JSON form that HRNet and MMPose use: a list of people, each naming its image."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from thangka_data.core.annotation import ABSENT, VISIBLE
from thangka_data.core.schema import Schema
from thangka_data.linking.draft import Draft
from thangka_data.linking.instances import Instance, add_instances

# The files do not name their joints: this order is the format's.
_JOINTS = [
    *("r_ankle", "r_knee", "r_hip", "l_hip", "l_knee", "l_ankle", "pelvis", "thorax", "upper_neck", "head_top"),
    *("r_wrist", "r_elbow", "r_shoulder", "l_shoulder", "l_elbow", "l_wrist"),
]
_HALF_HEIGHT = 100  # pixels at scale 1


def is_mpii(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and first.keys() >= {"joints", "joints_vis", "image"}


def parse(document: list[dict[str, Any]], schema: Schema) -> Iterator[Draft]:
    people = defaultdict(list)
    for person in document:
        (x, y), half = person["center"], _HALF_HEIGHT * person["scale"]
        points = [
            value
            for (px, py), given, _ in zip(person["joints"], person["joints_vis"], _JOINTS, strict=True)
            for value in (px, py, VISIBLE if given else ABSENT)
        ]
        people[person["image"]].append(Instance("person", (x - half, y - half, x + half, y + half), _JOINTS, points))
    return (add_instances(Draft(str(image)), instances, schema) for image, instances in people.items())
