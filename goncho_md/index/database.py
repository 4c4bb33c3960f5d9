"""A cache database that is thrown away and made again when it is missing, damaged or of another version."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from goncho_md import files
from goncho_md.errors import StorageError

_T = TypeVar("_T")
_PATIENCE = 120
_SHORT_PATIENCE = 0.2
_NOT_DAMAGE = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_NOMEM)


class BusyError(StorageError):
    """Another process kept the write lock for longer than the caller would wait."""


class Database:
    """One connection, shared by threads in turn. `refill` is called after damage, before the work is tried again."""

    def __init__(self, file: Path, tables: Sequence[str], version: int, refill: Callable[[], object] = dict) -> None:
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

    def reopen_if_replaced(self) -> bool:
        """Whether the file is no longer the one that was open."""
        with self.lock:
            if self._connection and self._inode == _inode(self.file):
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
        self._inode = _inode(self.file)
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA cache_size = -32000")
        db.execute("PRAGMA wal_autocheckpoint = 8000")
        if _version(db) == 0:
            _use_wal(db)
            with writing(db):
                if _version(db) == 0:
                    for statement in self._tables:
                        db.execute(statement)
                    db.execute(f"PRAGMA user_version = {self._version}")
        if _version(db) != self._version:
            raise sqlite3.DatabaseError("it is of another version")
        return db

    def discard(self) -> None:
        ours = self._inode == _inode(self.file)  # another process may have replaced it already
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


def _inode(file: Path) -> int:
    try:
        return file.stat().st_ino
    except OSError:
        return -1
