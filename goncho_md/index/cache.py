"""Where the cache is, and the small store of slow answers that lives beside the indexes."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from goncho_md import files
from goncho_md.errors import StorageError
from goncho_md.index.database import Database, writing
from goncho_md.vault.layout import CACHE, derived_id, new_id

_MEMO_ROWS = 200_000


def cache_folder(vault: Path, state: Path) -> Path:
    """A folder named by a secret in the git directory, so that no cache that git delivers is ever opened."""
    with suppress(OSError):
        if not files.first_link(vault, CACHE):
            folder = vault / CACHE / _secret(state / "cache-name")
            if not folder.is_dir():
                folder.mkdir(parents=True, exist_ok=True)
                (folder / ".gitignore").write_text("*\n")
            if os.access(folder, os.W_OK):
                return folder
    return outside_cache(vault)


def outside_cache(vault: Path) -> Path:
    """For a vault that cannot hold its own."""
    from platformdirs import user_cache_path

    return user_cache_path("goncho-md", appauthor=False) / derived_id(str(vault))


def user_cache() -> Path:
    if chosen := os.environ.get("GONCHO_CACHE_DIR"):
        return Path(chosen)
    from platformdirs import user_cache_path

    return user_cache_path("goncho-md", appauthor=False)


def reports_cache() -> Path:
    """For the reports on files that are checked with no vault. One of those files may be a memory all the same."""
    folder = user_cache() / "verify"
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _secret(file: Path) -> str:
    if not file.exists():
        staged = files.stage(file, new_id().encode())
        try:
            os.link(staged, file)  # of several processes, the first wins
        except OSError:
            if not file.exists():
                os.replace(staged, file)
        staged.unlink(missing_ok=True)
    return derived_id(file.read_text(errors="replace"))


class Memo:
    """Answers from git history and the like, by a key that changes whenever the answer could."""

    def __init__(self, cache: Path) -> None:
        self._database = Database(cache / "memo.db", ["CREATE TABLE memo (key TEXT UNIQUE, value TEXT)"], 1)

    def get(self, key: str) -> Any:
        with suppress(StorageError):  # a cache that cannot be used only costs time
            row = self._database.run(lambda db: db.execute("SELECT value FROM memo WHERE key = ?", (key,)).fetchone())
            return json.loads(row[0]) if row else None
        return None

    def under(self, start: str) -> dict[str, Any]:
        """Every entry whose key has this start, from one query."""
        query = "SELECT '{' || group_concat(json_quote(key) || ':' || value) || '}' FROM memo WHERE key BETWEEN ? AND ?"
        with suppress(StorageError):
            row = self._database.run(lambda db: db.execute(query, (start, f"{start}\U0010ffff")).fetchone())
            return dict(json.loads(row[0] or "{}"))
        return {}

    def __setitem__(self, key: str, value: Any) -> None:
        self.update({key: value})

    def update(self, values: Mapping[str, Any]) -> None:
        def write(db: sqlite3.Connection) -> None:
            with writing(db):
                db.executemany("REPLACE INTO memo VALUES (?, ?)", rows)
                db.execute("DELETE FROM memo WHERE rowid < (SELECT max(rowid) FROM memo) - ?", (_MEMO_ROWS,))

        rows = [(key, json.dumps(value, separators=(",", ":"))) for key, value in values.items()]
        with suppress(StorageError):
            self._database.run(write)

    def close(self) -> None:
        self._database.close()
