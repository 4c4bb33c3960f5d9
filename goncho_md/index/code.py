"""Which contents of a project's files hold which words.

It is a file in the user's cache. It knows a content by git's id for it, so a repository's commits and worktrees share
it, and each content is read once. It keeps no order of words.
"""

from __future__ import annotations

import sqlite3
import string
import time
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

from goncho_md.errors import StorageError
from goncho_md.index.cache import Database, reports_cache, writing
from goncho_md.text.words import terms
from goncho_md.vault.layout import derived_id

_S = TypeVar("_S")
_T = TypeVar("_T")

# SQLite's tokenizer folds case, so each capital is given to it as a control character that is no space.
_CAPITALS, _STAND_INS = string.ascii_uppercase.encode(), bytes([*range(1, 9), *range(14, 32)])
_IN_A_WORD = {*f"{string.ascii_letters}{string.digits}_".encode(), *range(128, 256)}
_SIGNS = bytes(byte for byte in range(256) if byte not in _IN_A_WORD)
_SPACED = bytes.maketrans(_CAPITALS + _SIGNS, _STAND_INS + b" " * len(_SIGNS))
_TABLES = (
    "CREATE TABLE contents (row INTEGER PRIMARY KEY, blob TEXT UNIQUE)",
    "CREATE VIRTUAL TABLE words USING fts5(text, content='', detail=none, columnsize=0, "
    f"tokenize=\"ascii tokenchars '_{_STAND_INS.decode()}'\")",
    "INSERT INTO words (words, rank) VALUES ('automerge', 16), ('crisismerge', 64)",  # it is written more than read
    "CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row)",
    "CREATE TABLE parts (version TEXT PRIMARY KEY, blobs TEXT)",
)
_VERSION = 1  # raise it when the tables change, or what counts as a word or is searched
_IN_MEMORY = Path(":memory:")
_WRITTEN_AT_ONCE = 4 << 20
_LARGEST_INDEX = 1 << 30  # a repository of 50,000 files takes a thirtieth of it, and old versions the rest
_DAYS_KEPT = 30


def words_in(text: bytes) -> list[bytes]:
    """As the index has them."""
    return text.translate(_SPACED).split()


class WordIndex:
    """That of one repository. It is opened when it is first needed, and until `close`."""

    def __init__(self, repository: Path) -> None:
        self._name = f"words-{derived_id(ascii(str(repository)))}.db"
        self._database: Database | None = None
        self.close()

    def close(self) -> None:
        """A purge deletes the file, so nothing is kept of it between two looks at the project."""
        if self._database and self._database.file != _IN_MEMORY:
            self._database.close()
        self._connection: sqlite3.Connection | None = None
        self._shelves: dict[Hashable, Any] = {}
        self.confirmed: dict[str, dict[str, bool]] = {}
        self._known: set[str] | None = None
        self._new: dict[str, bytes] = {}
        self._new_size = 0
        self._new_parts: list[tuple[str, str]] = []
        self._forget_answers()

    def _forget_answers(self) -> None:
        self._holders: dict[str, set[str]] = {}
        self._words_with: dict[str, list[bytes]] = {}
        self._vocabulary: tuple[bytes, bytes] | None = None

    @property
    def _db(self) -> sqlite3.Connection:
        if self._connection is None:
            self._database = self._database or self._opened(_made_room(reports_cache() / self._name))
            self._connection = self._database.run(lambda db: db)
        return self._connection

    def _opened(self, file: Path) -> Database:
        database = Database(file, _TABLES, _VERSION)
        weakref.finalize(self, database.close)
        return database

    def ask(self, key: Hashable, fill: Callable[[], _S], question: Callable[[_S], _T]) -> _T:
        """Of what `fill` made under this key, as it added its files. What it added is kept if it runs out of time."""
        try:
            return question(self._shelf(key, fill))
        except (sqlite3.Error, StorageError):  # a cache that cannot be used only costs time
            with suppress(OSError):
                cast(Database, self._database).discard()
            self.close()
            self._database = self._opened(_IN_MEMORY)
            return question(self._shelf(key, fill))

    def _shelf(self, key: Hashable, fill: Callable[[], _S]) -> _S:
        if key not in self._shelves:
            try:
                self._shelves[key] = fill()
            finally:
                self._write()
        return cast(_S, self._shelves[key])

    def part(self, version: str) -> list[str] | None:
        """The contents of some files, if they were kept under this version of them."""
        row = self._db.execute("SELECT blobs FROM parts WHERE version = ?", (version,)).fetchone()
        return row[0].split() if row else None

    def keep_part(self, version: str, blobs: Sequence[str]) -> None:
        self._new_parts.append((version, " ".join(blobs)))

    @property
    def contents(self) -> set[str]:
        if self._known is None:
            self._known = {row[0] for row in self._db.execute("SELECT blob FROM contents")}
        return self._known

    def add(self, blob: str, text: bytes) -> None:
        self.contents.add(blob)
        self._new[blob] = text.translate(_SPACED)
        self._new_size += len(text)
        if self._new_size > _WRITTEN_AT_ONCE:
            self._write()

    def _write(self) -> None:
        """In short transactions, as other processes may be adding the same contents."""
        if not (self._new or self._new_parts):
            return
        with writing(db := self._db):
            for blob, text in self._new.items():
                if (added := db.execute("INSERT OR IGNORE INTO contents (blob) VALUES (?)", (blob,))).rowcount:
                    db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", (added.lastrowid, text))
            db.executemany("REPLACE INTO parts VALUES (?, ?)", self._new_parts)
        self._new, self._new_size, self._new_parts = {}, 0, []
        self._forget_answers()

    def holders(self, text: bytes, joint: str) -> set[str]:
        """The contents that have all the words of the text, or with the joint "OR", any."""
        words = words_in(text)
        query = f" {joint} ".join(f'"{word.decode(errors="replace")}"' for word in words)
        if query not in self._holders:
            found = "SELECT blob FROM words JOIN contents ON row = words.rowid WHERE words MATCH ?"
            self._holders[query] = {row[0] for row in self._db.execute(found, (query,))} if words else set()
        return self._holders[query]

    def words_with(self, term: str) -> list[bytes]:
        """Those that have this search term as one of their parts, as `maxRetries` has that of "retry"."""
        if self._vocabulary is None:
            query = "SELECT CAST(group_concat(term, ' ') AS BLOB) FROM vocabulary WHERE length(term) <= 80"
            listed = b" %b " % (self._db.execute(query).fetchone()[0] or b"")
            written = listed.translate(bytes.maketrans(_STAND_INS, _CAPITALS))
            self._vocabulary = written, written.lower()
        if term not in self._words_with:
            self._words_with[term] = list(_having(term, *self._vocabulary))
        return self._words_with[term]


def _having(term: str, listed: bytes, lowered: bytes) -> Iterator[bytes]:
    """Stemming every word of a project would be slow, so only those are tried that have the start of the term."""
    start = (term[:-1] if len(term) > 4 else term).encode()
    at = -1 if term.isdigit() else lowered.find(start)
    while at >= 0:
        end = lowered.index(b" ", at)
        word = listed[lowered.rindex(b" ", 0, at) + 1 : end]
        if term in terms(word.decode(errors="replace")):
            yield word
        at = lowered.find(start, end)


def _made_room(file: Path) -> Path:
    """Nothing is ever taken out of an index. It goes as a whole once it is too large, or has long been idle."""
    with suppress(OSError):
        for other in [file] if file.exists() else list(file.parent.glob("words-*.db")):
            info = other.stat()
            if info.st_size > _LARGEST_INDEX or (other != file and info.st_mtime < time.time() - _DAYS_KEPT * 86400):
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{other}{suffix}").unlink(missing_ok=True)
    return file
