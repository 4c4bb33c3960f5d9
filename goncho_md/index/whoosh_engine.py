"""The Whoosh engine. Its files are outside SQLite's transaction, so it checks that it is in step before each use."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock
from whoosh import analysis, fields, index, query

from goncho_md.index.engine import Entry

_T = TypeVar("_T")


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

    def _use(self, db: sqlite3.Connection, read: Callable[[Any], _T]) -> _T:
        with self._lock:
            try:
                return self._read(db, read)
            except Exception:  # noqa: BLE001 - damaged Whoosh files fail with any kind of error
                shutil.rmtree(self._folder, ignore_errors=True)
                return self._read(db, read)

    def _read(self, db: sqlite3.Connection, read: Callable[[Any], _T]) -> _T:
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
