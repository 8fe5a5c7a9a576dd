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
    CREATE TABLE IF NOT EXISTS entries (topic TEXT, key TEXT, value BLOB, crc INTEGER, PRIMARY KEY (topic, key));
"""


class Cache:
    """Bytes by topic and key."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def keys(self, topic: str) -> set[str]:
        return {key for (key,) in self._database.execute("SELECT key FROM entries WHERE topic = ?", (topic,))}

    def get(self, topic: str, key: str) -> bytes:
        """`key` is one of `keys`."""
        row = self._database.execute("SELECT value, crc FROM entries WHERE topic = ? AND key = ?", (topic, key))
        value, crc = row.fetchone() or (None, None)
        if not isinstance(value, bytes) or zlib.crc32(value) != crc:  # one changed digit would be a wrong label
            raise sqlite3.DatabaseError("an entry is damaged")
        return value

    def put(self, topic: str, key: str, value: bytes) -> None:
        row = topic, key, value, zlib.crc32(value)
        self._database.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?)", row)

    def keep_only(self, topic: str, keys: Iterable[str]) -> None:
        stale = [(topic, key) for key in self.keys(topic).difference(keys)]
        self._database.executemany("DELETE FROM entries WHERE topic = ? AND key = ?", stale)


@contextmanager
def open_cache(path: Path | None = None, keep: bool = True) -> Iterator[Cache]:
    """What was read before an interruption is kept. Without a path, or without `keep`, it lasts for one run."""
    try:
        with closing(sqlite3.connect(path if path and keep else "")) as database:
            if path and not keep and path.is_file():
                with closing(sqlite3.connect(path)) as stored:
                    stored.backup(database)
            if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'shelves'").fetchone():
                database.executescript("DROP TABLE shelves; VACUUM")  # format 1's, which names the user's folders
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
