"""The fingerprints that `convert` made, for commands that ask which paintings a model has seen."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from thangka_data.dataset.manifest import load_manifest
from thangka_data.formats.dataset_layout import CACHE
from thangka_data.sources.cache import Cache
from thangka_data.sources.survey import fingerprint_key


def stored_fingerprints(root: Path) -> dict[str, bytes]:
    """By the image's name in the dataset. Whatever the cache lacks is left out. It writes nothing."""
    keys = {row.name: fingerprint_key(row.image_key) for row in load_manifest(root).rows if row.state == "present"}
    address = f"{(root / CACHE).resolve().as_uri()}?mode=ro"
    with suppress(sqlite3.Error, UnicodeDecodeError), closing(sqlite3.connect(address, uri=True)) as database:
        cache = Cache(database)
        known = cache.keys("fingerprints")
        return {name: cache.get("fingerprints", key) for name, key in keys.items() if key in known}
    return {}
