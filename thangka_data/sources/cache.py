"""What earlier runs read. It can be deleted at any time."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path


class Cache:
    """Tables of bytes by key. Without a path it lasts for one run."""

    def __init__(self, path: Path | None = None) -> None:
        try:
            self._open(path)
        except sqlite3.DatabaseError:
            self._database.close()
            if path:
                path.unlink(missing_ok=True)
            self._open(path)

    def _open(self, path: Path | None) -> None:
        self._database = sqlite3.connect(path or "")
        self._database.executescript(
            "PRAGMA synchronous = OFF; PRAGMA page_size = 16384;"
            "CREATE TABLE IF NOT EXISTS entries (shelf TEXT, key TEXT, value BLOB, PRIMARY KEY (shelf, key));"
        )

    def keys(self, shelf: str) -> set[str]:
        return {key for (key,) in self._database.execute("SELECT key FROM entries WHERE shelf = ?", (shelf,))}

    def get(self, shelf: str, key: str) -> bytes | None:
        row = self._database.execute("SELECT value FROM entries WHERE shelf = ? AND key = ?", (shelf, key)).fetchone()
        return row[0] if row else None

    def put(self, shelf: str, key: str, value: bytes) -> None:
        self._database.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", (shelf, key, value))

    def keep_only(self, shelf: str, keys: Iterable[str]) -> None:
        stale = [(shelf, key) for key in self.keys(shelf).difference(keys)]
        self._database.executemany("DELETE FROM entries WHERE shelf = ? AND key = ?", stale)

    def close(self) -> None:
        self._database.commit()
        self._database.close()
