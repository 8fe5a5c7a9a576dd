"""What a list of categories says about the parts that a file labels, and about the order of their joints."""

from collections.abc import Iterable, Iterator, Sequence

from thangka_data.core.annotation import HIDDEN, VISIBLE
from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.linking.labels import Label, vocabulary_of
from thangka_data.linking.standards import is_crowdpose, is_person, standard_order

Names = tuple[str, ...]


def parts_without_category(names: Iterable[str], schema: Schema) -> set[int]:
    """A file that has no category for a part cannot label it, unless it labels whole people."""
    labels = [label for name in names if (label := vocabulary_of(schema).parse(name, False))]
    if any(label.meaning == "person" for label in labels):
        return set()
    return set(range(len(schema.parts))) - {label.position for label in labels if label.meaning == "part"}


def order_of_nameless(
    categories: Sequence[str], count: int, schema: Schema, flip_idx: list[int] | None = None
) -> list[Names]:
    """Each category's joint names, where a file has `count` joints and does not name them."""
    labels = [vocabulary_of(schema).parse(name, False) for name in categories]
    if not any(labels):
        return [()] * len(labels)  # the categories are then reported, with the remedy
    orders = list(_possible_orders(labels, count, flip_idx, schema))
    for order in orders:
        if flip_idx is None or any(not disputed_flips(names, flip_idx, schema) for names in order if names):
            return order
    problem = "its flip_idx contradicts the schema's order" if orders else "the schema has another number"
    raise ThangkaError(
        f"it has {count} joints without names, and {problem}; name them in the file (kpt_names, or a category's "
        "keypoints), or give a --schema in their order, which `thangka schema SOURCE` drafts",
        "nameless-joints",
    )


def _possible_orders(
    labels: list[Label | None], count: int, flip_idx: list[int] | None, schema: Schema
) -> Iterator[list[Names]]:
    """The schema's; each part's own, padded to the longest; and that of a public data set of people."""
    parts = [schema.parts[label.position] if label and label.meaning == "part" else None for label in labels]
    own = [tuple(schema.joint_names[slot] for slot in part.slots) if part else () for part in parts]
    if any(parts) and count == len(schema.joints):
        yield [tuple(schema.joint_names)] * len(labels)
    if any(own) and count in (max(map(len, own)), max(len(part.slots) for part in schema.parts)):
        yield own
    has_people = any(label.meaning == "person" for label in labels if label) or any(map(is_person, own))
    if has_people and (names := standard_order(count, flip_idx)):
        yield [tuple(names)] * len(labels)


def stated_flips(names: Names, flip_idx: list[int], schema: Schema) -> dict[str, str]:
    """What `flip_idx` says of the schema's joints, by their names there. Those of split people are left out."""
    labels = [vocabulary_of(schema).parse(name, True) for name in names]
    joints = {i: label.name for i, label in enumerate(labels) if label and label.meaning == "joint" and not label.side}
    return {name: joints[flip_idx[index]] for index, name in joints.items() if flip_idx[index] in joints}


def disputed_flips(names: Names, flip_idx: list[int], schema: Schema) -> list[str]:
    """The joints that the schema mirrors in another way. Those of which it says nothing are not among them."""
    own = {name: schema.joint_names[slot] for name, slot in zip(schema.joint_names, schema.flips)}
    stated = stated_flips(names, flip_idx, schema)
    return [name for name, flip in stated.items() if flip != own[name] and not {name, flip} <= schema.without_flip]


def never_marks_neck(names: Names, instances: Iterable[Sequence[float]]) -> bool:
    """CrowdPose gives every head and neck visibility 1, and means only that they are labelled."""
    return is_crowdpose(names) and not any(VISIBLE in points[-4::3] for points in instances)


def with_visible_neck(points: Sequence[float]) -> list[float]:
    """For the points of an instance that `never_marks_neck`."""
    marked = list(points)
    marked[-4::3] = [VISIBLE if mark == HIDDEN else mark for mark in marked[-4::3]]
    return marked
