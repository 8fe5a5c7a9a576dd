"""What earlier runs read. It can be deleted at any time."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from thangka_data.errors import ThangkaError

_LAYOUT = """
    PRAGMA synchronous = OFF;
    PRAGMA page_size = 16384;
    CREATE TABLE IF NOT EXISTS shelves (shelf TEXT, key TEXT, value BLOB, crc INTEGER, PRIMARY KEY (shelf, key));
"""


class Cache:
    """Tables of bytes by key."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def keys(self, shelf: str) -> set[str]:
        return {key for (key,) in self._database.execute("SELECT key FROM shelves WHERE shelf = ?", (shelf,))}

    def get(self, shelf: str, key: str) -> bytes:
        """`key` is one of `keys`."""
        row = self._database.execute("SELECT value, crc FROM shelves WHERE shelf = ? AND key = ?", (shelf, key))
        value, crc = row.fetchone() or (None, None)
        if not isinstance(value, bytes) or zlib.crc32(value) != crc:  # one changed digit would be a wrong label
            raise sqlite3.DatabaseError("an entry is damaged")
        return value

    def put(self, shelf: str, key: str, value: bytes) -> None:
        row = shelf, key, value, zlib.crc32(value)
        self._database.execute("INSERT OR REPLACE INTO shelves VALUES (?, ?, ?, ?)", row)

    def keep_only(self, shelf: str, keys: Iterable[str]) -> None:
        stale = [(shelf, key) for key in self.keys(shelf).difference(keys)]
        self._database.executemany("DELETE FROM shelves WHERE shelf = ? AND key = ?", stale)


@contextmanager
def open_cache(path: Path | None = None) -> Iterator[Cache]:
    """Without a path it lasts for one run. What was read before an interruption is kept."""
    try:
        with closing(sqlite3.connect(path or "")) as database:
            database.executescript(_LAYOUT)
            try:
                yield Cache(database)
            finally:
                database.commit()
    except (sqlite3.DatabaseError, UnicodeDecodeError) as cause:
        if path:
            path.unlink(missing_ok=True)
        raise ThangkaError(
            f"the cache failed ({cause}) and was cleared; check the disk's space and run again"
        ) from None
