"""Which files of a project hold which words.

The index is a file in the user's cache. It knows a content by git's id for it, so a repository's commits and worktrees
share it, and each content is read once. It keeps no order of words and no text.
"""

from __future__ import annotations

import codecs
import hashlib
import sqlite3
import string
import time
import weakref
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from goncho_md.errors import StorageError
from goncho_md.index.cache import Database, reports_cache, writing
from goncho_md.project.source import language_of
from goncho_md.project.store import T, digest
from goncho_md.text.words import terms
from goncho_md.vault.textfile import text_of

Load = Callable[[Sequence[str]], Iterable[bytes | None]]
"""Gives the content of each of these files, or None for one that cannot be read."""

UNREAD = "-"  # in place of a content's id

# SQLite's tokenizer folds case, so each capital is given to it as a control character that is no space.
_CAPITALS, _STAND_INS = string.ascii_uppercase.encode(), bytes([*range(1, 9), *range(14, 32)])
_IN_A_WORD = {*f"{string.ascii_letters}{string.digits}_".encode(), *range(128, 256)}
_SIGNS = bytes(byte for byte in range(256) if byte not in _IN_A_WORD)
_SPACED = bytes.maketrans(_CAPITALS + _SIGNS, _STAND_INS + b" " * len(_SIGNS))
_WIDE = (b"\xff\xfe", b"\xfe\xff", b"\0\0\xfe\xff")  # how UTF-16 and UTF-32 begin, whose NUL bytes are no binary's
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
_LARGEST_SETTINGS = 512 * 1024
_ALWAYS_SEARCHED = 32 * 1024
_SAMPLE = 8000


def blob_id(data: bytes) -> str:
    """The id that git gives this content, with the line ends that it usually stores."""
    data = data.replace(b"\r\n", b"\n") if b"\r" in data else data
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def is_searched(data: bytes, path: str = "") -> bool:
    """Not a binary, a bundle or a table of numbers, which nobody wrote and which would take most of the time."""
    if len(data) < _ALWAYS_SEARCHED:
        return b"\0" not in data[:1000]
    middle = data[len(data) // 2 : len(data) // 2 + _SAMPLE]
    has_words = b"\n" in middle and b"\0" not in middle and middle.count(b",") < _SAMPLE // 8
    return has_words and (len(data) <= _LARGEST_SETTINGS or language_of(path) is not None)


def _in_utf8(data: bytes) -> bytes:
    """Most are that already, and to decode them in full would be much of a search's time."""
    with suppress(UnicodeDecodeError):
        if data.isascii() or data.decode():
            return data.removeprefix(codecs.BOM_UTF8)
    return text_of(data).encode() or data


class Shelf:
    """Some files that are searched together, and the id of each one's content, which is in the index."""

    def __init__(self, blobs: Iterable[tuple[str, str]], load: Load, index: WordIndex) -> None:
        self.paths: dict[str, list[str]] = {}
        for path, blob in blobs:
            self.paths.setdefault(blob, []).append(path)
        self._unseen = [path for path in self.paths.pop(UNREAD, ()) if language_of(path) or path.endswith("/")]
        self._load = load
        self._index = index

    def search(self, text: str) -> list[str]:
        """The files that hold the text, with each of its words whole. With no text, the source that cannot be read."""
        if not text:
            return self._unseen
        wanted = text.encode(errors="replace")
        words = wanted.translate(_SPACED).split()
        found = list(self.paths.keys() & self._index.holders(words, "AND") if words else self.paths)
        if list(map(len, words)) != [len(wanted)]:
            # The index has no signs, and no order of words. What a content was found to have holds at each commit.
            has = self._index.confirmed.setdefault(text, {})
            new = [blob for blob in found if blob not in has]
            for blob, data in zip(new, self._load([self.paths[blob][0] for blob in new]), strict=True):
                data = data or b""
                has[blob] = wanted in (data if text.isascii() and not data.startswith(_WIDE) else _in_utf8(data))
            found = list(filter(has.get, found))
        return sorted(path for blob in found for path in self.paths[blob])

    def with_term(self, term: str, word: str) -> list[str]:
        """A file for each content that has the word, or the term as a part of one, as `maxRetries` has "retry"."""
        words = [*word.encode().translate(_SPACED).split(), *self._index.words_with(term)]
        return [self.paths[blob][0] for blob in self.paths.keys() & self._index.holders(words, "OR")]


class WordIndex:
    """That of one repository. It is opened when it is first needed, and until `close`."""

    def __init__(self, repository: Path) -> None:
        self._name = f"words-{digest(str(repository))}.db"
        self._database: Database | None = None
        self.close()

    def close(self) -> None:
        """A purge deletes the file, so nothing is kept of it between two looks at the project."""
        if self._database and self._database.file != _IN_MEMORY:
            self._database.close()
        self._connection: sqlite3.Connection | None = None
        self._shelves: dict[Hashable, Shelf] = {}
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

    def ask(self, key: Hashable, fill: Callable[[], Shelf], question: Callable[[Shelf], T]) -> T:
        """Of the shelf with this key. If `fill` runs out of time, the next look goes on from there."""
        try:
            return question(self._shelf(key, fill))
        except (sqlite3.Error, StorageError):  # a cache that cannot be used only costs time
            with suppress(OSError):
                cast(Database, self._database).discard()
            self.close()
            self._database = self._opened(_IN_MEMORY)
            return question(self._shelf(key, fill))

    def _shelf(self, key: Hashable, fill: Callable[[], Shelf]) -> Shelf:
        if key not in self._shelves:
            try:
                self._shelves[key] = fill()
            finally:
                self._write()
        return self._shelves[key]

    def part(self, version: str, paths: Sequence[str], load: Load) -> list[str]:
        """The id of each of these files. They are read only if they have no `version`, or one that is new."""
        if row := version and self._db.execute("SELECT blobs FROM parts WHERE version = ?", (version,)).fetchone():
            return cast(list[str], row[0].split())
        blobs = [self._add(path, data) for path, data in zip(paths, load(paths), strict=True)]
        self._new_parts += [(version, " ".join(blobs))] if version else []
        return blobs

    def add(self, blobs: Mapping[str, str], load: Load) -> set[str]:
        """For files whose ids git has given. Only new contents are read. Gives those that cannot be."""
        known = self._contents()
        paths = list({blob: path for path, blob in blobs.items() if blob not in known}.values())
        added = {self._add(path, data, blobs[path]) for path, data in zip(paths, load(paths), strict=True)}
        return {blobs[path] for path in paths} - added

    def _contents(self) -> set[str]:
        if self._known is None:
            self._known = {row[0] for row in self._db.execute("SELECT blob FROM contents")}
        return self._known

    def _add(self, path: str, data: bytes | None, blob: str = "") -> str:
        if data is None:
            return UNREAD
        if (blob := blob or blob_id(data)) not in self._contents():
            self._contents().add(blob)
            data = _in_utf8(data) if data.startswith(_WIDE) or is_searched(data, path) else data
            self._new[blob] = data.translate(_SPACED) if is_searched(data, path) else b""
            self._new_size += len(self._new[blob])
            if self._new_size > _WRITTEN_AT_ONCE:
                self._write()
        return blob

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

    def holders(self, words: Sequence[bytes], joint: str) -> set[str]:
        """The contents that have all of the words, or with the joint "OR", any."""
        query = f" {joint} ".join(f'"{word.decode(errors="replace")}"' for word in words)
        if query not in self._holders:
            found = "SELECT blob FROM words JOIN contents ON row = words.rowid WHERE words MATCH ?"
            self._holders[query] = {row[0] for row in self._db.execute(found, (query,))} if words else set()
        return self._holders[query]

    def words_with(self, term: str) -> list[bytes]:
        if self._vocabulary is None:
            query = "SELECT CAST(group_concat(term, ' ') AS BLOB) FROM vocabulary WHERE length(term) <= 80"
            listed = b" %b " % (self._db.execute(query).fetchone()[0] or b"")
            written = listed.translate(bytes.maketrans(_STAND_INS, _CAPITALS))
            self._vocabulary = written, written.lower()
        if term not in self._words_with:
            self._words_with[term] = [word.translate(_SPACED) for word in _having(term, *self._vocabulary)]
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
