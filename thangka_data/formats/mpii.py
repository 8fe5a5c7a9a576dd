"""MPII in the JSON form that HRNet and MMPose use: a list of people, each naming its image."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from thangka_data.core.annotation import ABSENT, VISIBLE
from thangka_data.core.schema import Schema
from thangka_data.linking.draft import Draft
from thangka_data.linking.instances import Instance, add_instances
from thangka_data.linking.standards import MPII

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
            for (px, py), given, _ in zip(person["joints"], person["joints_vis"], MPII, strict=True)
            for value in (px - 1, py - 1, VISIBLE if given else ABSENT)  # its coordinates start at 1
        ]
        # The square is a crop for a network, and far wider than the person: it serves only where joints cannot.
        square = (x - half, y - half, x + half, y + half) if sum(map(bool, person["joints_vis"])) < 2 else None
        people[person["image"]].append(Instance("person", square, tuple(MPII), points))
    return (add_instances(Draft(str(image), frame="stored"), group, schema) for image, group in people.items())
