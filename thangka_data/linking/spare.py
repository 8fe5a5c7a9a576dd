"""Joints that a source has beyond the schema's. They get a warning, where other unknown labels are errors."""

from collections.abc import Collection, Iterable

from thangka_data.core.schema import Schema
from thangka_data.errors import Finding, warning
from thangka_data.linking.labels import DRAFT_ADVICE, Label, vocabulary_of
from thangka_data.linking.standards import is_person

NO_PLACE = "no-place"


def spare_names(names: Collection[str], owner: Label, schema: Schema) -> set[str]:
    """Of the joint names that a source gives a part or a person, those that cannot stand for a joint that it lacks."""
    vocabulary = vocabulary_of(schema)
    labels = {name: vocabulary.parse(name, True) for name in names}
    known = {(label.position, label.side) for label in labels.values() if label}
    parts = [owner.position] if owner.meaning == "part" else schema.with_role("limb")
    wanted = {slot for part in parts for slot in schema.parts[part].slots}
    missing = wanted - {place.slot for label in labels.values() if label for place in label.places}
    # People are labelled with many sets of joints, so that some are missing says nothing of the others.
    if missing and not (2 * len(missing) <= len(wanted) and (owner.meaning == "person" or is_person(names))):
        return set()
    meant = {name: vocabulary.misspelt_joint(name) for name, label in labels.items() if label is None}
    return {name for name, label in meant.items() if label is None or (label.position, label.side) in known}


def no_place(names: Iterable[str], *shapes: int) -> Finding:
    listed = ", ".join(repr(name[:40]) for name in dict.fromkeys(names))
    return warning(NO_PLACE, f"the schema has no place for {listed}, which is passed over; {DRAFT_ADVICE}", *shapes)


def not_converted(label: Label, shape: int) -> Finding:
    """For a label that the schema lists under `passed_over`."""
    return warning("passed-over", f"{label.name} shapes are not converted", shape)
