"""Finding the files that the index does not have as they are now."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable

from goncho_md.vault.folder import Folder

Progress = Callable[[str, int, int], None]
"""Called with a label, the work done and the total."""

Job = tuple[str, str | None, str | None]
"""A path, its signature on disk (None if gone), and the hash that the index has (None if new)."""


def differences(db: sqlite3.Connection, folder: Folder, paths: Iterable[str] | None) -> list[Job]:
    """Compare the whole space, or only what is at or under `paths`."""
    if paths is None:
        cursor = db.execute("SELECT path, stamp FROM files")
        cursor.row_factory = None
        known = dict(cursor)
        seen = folder.scan()
    else:
        known = {}
        seen = {}
        for path in paths:
            under = "SELECT path, stamp FROM files WHERE path = ?1 OR (path > ?1 || '/' AND path < ?1 || '0')"
            known.update(db.execute(under, (key_of(path),)).fetchall())
            seen.update(folder.scan(path))
    if seen == known:
        return []
    jobs: list[Job] = []
    for path, stamp in seen.items():
        before = known.pop(path if path.isascii() else key_of(path), None)
        if before != stamp:
            row = before is not None and db.execute("SELECT hash FROM files WHERE path = ?", (key_of(path),)).fetchone()
            jobs.append((path, stamp, row[0] if row else None))
    return sorted(jobs) + [(path, None, "") for path in known]


def key_of(path: str) -> str:
    """A path as SQLite can hold it, even where the name is not valid Unicode."""
    return path.encode("utf-8", "backslashreplace").decode()
