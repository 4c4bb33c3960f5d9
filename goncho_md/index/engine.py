"""Full-text engines. They hold ready-made terms and only nominate candidates; ranking is done in `recall`."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from filelock import FileLock
from whoosh import analysis, fields, index, query

Entry = tuple[int, str, str]
"""A passage's id, terms and labels."""


class Engine(Protocol):
    def apply(self, db: sqlite3.Connection, added: Sequence[Entry], removed: Sequence[Entry]) -> None:
        """Take in a change, inside the write transaction that makes it."""

    def match(self, db: sqlite3.Connection, terms: Sequence[str], limit: int, every: bool) -> list[int]:
        """Ids of passages with any of the terms, or `every` one, best first."""

    def frequencies(self, db: sqlite3.Connection, terms: Sequence[str]) -> list[int]:
        """How many passages have each term."""

    def holders(self, db: sqlite3.Connection, term: str) -> list[int]:
        """The ids of those that have the term, in any order."""


class Fts5Engine:
    TABLES = (
        "CREATE VIRTUAL TABLE fts USING fts5(terms, labels, content='', tokenize='ascii')",
        "CREATE VIRTUAL TABLE vocabulary USING fts5vocab(fts, row)",
    )

    def apply(self, db: sqlite3.Connection, added: Sequence[Entry], removed: Sequence[Entry]) -> None:
        db.executemany("INSERT INTO fts (fts, rowid, terms, labels) VALUES ('delete', ?, ?, ?)", removed)
        db.executemany("INSERT INTO fts (rowid, terms, labels) VALUES (?, ?, ?)", added)

    def match(self, db: sqlite3.Connection, terms: Sequence[str], limit: int, every: bool) -> list[int]:
        query = (" AND " if every else " OR ").join(map(_quoted, terms))
        found = db.execute("SELECT rowid FROM fts WHERE fts MATCH ? ORDER BY bm25(fts) LIMIT ?", (query, limit))
        return [row[0] for row in found]

    def frequencies(self, db: sqlite3.Connection, terms: Sequence[str]) -> list[int]:
        rows = (db.execute("SELECT doc FROM vocabulary WHERE term = ?", (term,)).fetchone() for term in terms)
        return [int(row[0]) if row else 0 for row in rows]

    def holders(self, db: sqlite3.Connection, term: str) -> list[int]:
        return [row[0] for row in db.execute("SELECT rowid FROM fts WHERE fts MATCH ?", (_quoted(term),))]


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'


_W = TypeVar("_W")


class WhooshEngine:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = FileLock(folder.with_name(folder.name + ".lock"), timeout=120, thread_local=False)

    def apply(self, db: sqlite3.Connection, added: Sequence[Entry], removed: Sequence[Entry]) -> None:
        """Nothing yet: the transaction may still roll back. The next read catches up with what was committed."""

    def match(self, db: sqlite3.Connection, terms: Sequence[str], limit: int, every: bool) -> list[int]:
        wanted = (query.And if every else query.Or)([query.Term("terms", term) for term in terms])
        return self._use(db, lambda searcher: [int(hit["id"]) for hit in searcher.search(wanted, limit=limit)])

    def frequencies(self, db: sqlite3.Connection, terms: Sequence[str]) -> list[int]:
        # Whoosh's own figure still counts deleted passages.
        def count(searcher: Any) -> list[int]:
            return [sum(1 for _ in searcher.docs_for_query(query.Term("terms", term))) for term in terms]

        return self._use(db, count) if terms else []

    def holders(self, db: sqlite3.Connection, term: str) -> list[int]:
        return self._use(db, lambda searcher: [int(stored["id"]) for stored in searcher.documents(terms=term)])

    def _use(self, db: sqlite3.Connection, read: Callable[[Any], _W]) -> _W:
        with self._lock:
            try:
                return self._read(db, read)
            except Exception:  # noqa: BLE001 - damaged Whoosh files fail with any kind of error
                shutil.rmtree(self._folder, ignore_errors=True)
                return self._read(db, read)

    def _read(self, db: sqlite3.Connection, read: Callable[[Any], _W]) -> _W:
        meta = dict(db.execute("SELECT key, value FROM meta WHERE key IN ('instance', 'generation')").fetchall())
        note = self._folder / "state"
        instance, generation, newest = note.read_text().split() if note.exists() else ("", "", "0")
        if instance != meta["instance"] or int(generation) > meta["generation"]:
            shutil.rmtree(self._folder, ignore_errors=True)
            self._folder.mkdir(parents=True, exist_ok=True)
            text = fields.TEXT(analysis.SpaceSeparatedTokenizer(), phrase=False)
            index.create_in(str(self._folder), fields.Schema(id=fields.ID(stored=True, unique=True), terms=text))
            generation = "-1"
            newest = "0"
        opened = index.open_dir(str(self._folder))
        if int(generation) < meta["generation"]:
            note.unlink(missing_ok=True)
            live = {row[0] for row in db.execute("SELECT id FROM passages")}
            _catch_up(opened, live, db.execute("SELECT id, terms, labels FROM passages WHERE id > ?", (int(newest),)))
            note.write_text(f"{meta['instance']} {meta['generation']} {max([int(newest), *live])}")
        with opened.searcher() as searcher:
            return read(searcher)


def _catch_up(opened: Any, live: set[int], added: Iterable[Entry]) -> None:
    with opened.writer() as writer:
        with opened.reader() as reader:
            gone = [number for number, stored in reader.iter_docs() if int(stored["id"]) not in live]
        for number in gone:
            writer.delete_document(number)
        for passage, terms, labels in added:
            writer.add_document(id=str(passage), terms=f"{terms} {labels}")
