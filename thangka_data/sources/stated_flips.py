"""Taking over the `flip_idx` of YOLO sources, where a schema does not say how its joints mirror."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from thangka_data.core.schema import Schema
from thangka_data.errors import ThangkaError
from thangka_data.formats import yolo
from thangka_data.sources.discover import discover
from thangka_data.sources.documents import UNREADABLE, YAML_SUFFIXES, load_document


def with_stated_flips(schema: Schema, sources: Sequence[Path]) -> Schema:
    """Whatever is wrong with a source is reported when it is read."""
    try:
        paths = discover(sources).label_files if len(schema.without_flip) > 1 else {}
    except (ThangkaError, OSError):
        return schema
    for path in paths:
        if path.lower().endswith(YAML_SUFFIXES):
            with suppress(*UNREADABLE):
                layout = yolo.parse_settings(load_document(path, "utf-8"), schema)
                if flips := yolo.flips_beyond(layout, schema):
                    schema = schema.with_flips(flips)
    return schema
