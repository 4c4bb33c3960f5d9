"""The cache: where it is, the kind of database that it holds, and its small store of slow answers."""

from __future__ import annotations

import json
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from goncho_md import files
from goncho_md.errors import StorageError
from goncho_md.vault.layout import CACHE, derived_id, new_id
from goncho_md.vault.settings import user_cache, user_folder

_T = TypeVar("_T")
_PATIENCE = 120
_SHORT_PATIENCE = 0.2
_NOT_DAMAGE = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_NOMEM)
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
    return user_folder("cache") / derived_id(str(vault))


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


class BusyError(StorageError):
    """Another process kept the write lock for longer than the caller would wait."""


class Database:
    """One connection, shared by threads in turn. It is made again when it is missing, damaged or of another `version`.

    With no version, `tables` are run at each opening. `refill` is called after damage, before the work is tried again.
    """

    def __init__(
        self, file: Path, tables: Sequence[str], version: int | None, refill: Callable[[], object] = dict
    ) -> None:
        self.file = file
        self._tables = tables
        self._version = version
        self._refill = refill
        self.lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._depth = 0

    def run(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        with self.lock, files.storage_errors("use the cache"):
            self._depth += 1
            try:
                try:
                    return work(self._connect())
                except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                    if self._depth > 1 or getattr(error, "sqlite_errorcode", 0) & 0xFF in _NOT_DAMAGE:
                        raise
                    import logging

                    logging.getLogger(__name__).info("Rebuilding %s: %s", self.file, error)
                    self.discard()
                    self._refill()
                    return work(self._connect())
            except sqlite3.DatabaseError as error:
                if self._depth > 1:
                    raise
                raise StorageError(f"Cannot use {self.file}: {error}. Check free space, or delete the file.") from error
            finally:
                self._depth -= 1

    def sql(self, query: str, values: Sequence[Any] = ()) -> list[sqlite3.Row]:
        return self.run(lambda db: db.execute(query, values).fetchall())

    def write(self, *statements: tuple[str, Sequence[Sequence[Any]]]) -> None:
        """Each statement with each of its rows, in one transaction."""

        def work(db: sqlite3.Connection) -> None:
            with writing(db):
                for statement, rows in statements:
                    db.executemany(statement, rows)

        self.run(work)

    def reopen_if_replaced(self) -> bool:
        """Whether the file is no longer the one that was open."""
        with self.lock:
            if self._connection and self._inode == inode(self.file):
                return False
            self.close()
            return True

    def close(self) -> None:
        with self.lock:
            if self._connection:
                self._connection.close()
                self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection:
            return self._connection
        self.file.parent.mkdir(parents=True, exist_ok=True)
        db = sqlite3.connect(self.file, timeout=_PATIENCE, isolation_level=None, check_same_thread=False)
        self._connection = db
        self._inode = inode(self.file)
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA cache_size = -32000")
        db.execute("PRAGMA cache_spill = OFF")  # or a large transaction writes the same pages again and again
        db.execute("PRAGMA wal_autocheckpoint = 8000")
        if _version(db) == 0:
            _use_wal(db)
            with writing(db):
                if _version(db) == 0:
                    for statement in self._tables:
                        db.execute(statement)
                    db.execute(f"PRAGMA user_version = {self._version or 1}")
        if self._version is None:
            db.executescript(";".join(self._tables))
        elif _version(db) != self._version:
            raise sqlite3.DatabaseError("it is of another version")
        return db

    def discard(self) -> None:
        ours = self._inode == inode(self.file)  # another process may have replaced it already
        self.close()
        for suffix in ("-wal", "-shm", "") if ours else ():
            files.remove(Path(f"{self.file}{suffix}"))


@contextmanager
def writing(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@contextmanager
def hurrying(db: sqlite3.Connection) -> Iterator[None]:
    """Raises `BusyError` where a write would wait for long. That is tried first, before any work is spent on one."""
    db.execute(f"PRAGMA busy_timeout = {_SHORT_PATIENCE * 1000:.0f}")
    try:
        with writing(db):
            pass
        yield
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        raise BusyError("Another process is writing the index. Try again when it has finished.") from error
    finally:
        db.execute(f"PRAGMA busy_timeout = {_PATIENCE * 1000:.0f}")


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _use_wal(db: sqlite3.Connection) -> None:
    """SQLite does not wait its turn for this statement, so we do."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def inode(file: Path) -> int:
    try:
        return file.stat().st_ino
    except OSError:
        return -1


class Memo:
    """Answers from git history and the like, by a key that changes whenever the answer could."""

    def __init__(self, cache: Path) -> None:
        self._database = Database(cache / "memo.db", ["CREATE TABLE memo (key TEXT UNIQUE, value TEXT)"], 1)

    def get(self, key: str) -> Any:
        with suppress(StorageError):  # a cache that cannot be used only costs time
            for row in self._database.sql("SELECT value FROM memo WHERE key = ?", (key,)):
                return json.loads(row[0])
        return None

    def under(self, start: str) -> dict[str, Any]:
        """Every entry whose key has this start, from one query."""
        query = "SELECT '{' || group_concat(json_quote(key) || ':' || value) || '}' FROM memo WHERE key BETWEEN ? AND ?"
        with suppress(StorageError):
            return dict(json.loads(self._database.sql(query, (start, f"{start}\U0010ffff"))[0][0] or "{}"))
        return {}

    def __setitem__(self, key: str, value: Any) -> None:
        self.update({key: value})

    def update(self, values: Mapping[str, Any]) -> None:
        trim = "DELETE FROM memo WHERE rowid < (SELECT max(rowid) FROM memo) - ?"
        rows = [(key, json.dumps(value, separators=(",", ":"))) for key, value in values.items()]
        with suppress(StorageError):
            self._database.write(("REPLACE INTO memo VALUES (?, ?)", rows), (trim, [(_MEMO_ROWS,)]))

    def close(self) -> None:
        self._database.close()
