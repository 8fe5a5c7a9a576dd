"""What a list of categories says about the parts that a file labels."""

from collections.abc import Iterable

from thangka_data.core.schema import Schema
from thangka_data.linking.labels import vocabulary_of


def parts_without_category(names: Iterable[str], schema: Schema) -> set[int]:
    """A file that has no category for a part cannot label it, unless it labels whole people."""
    labels = [label for name in names if (label := vocabulary_of(schema).parse(name, False))]
    if any(label.meaning == "person" for label in labels):
        return set()
    return set(range(len(schema.parts))) - {label.position for label in labels if label.meaning == "part"}
