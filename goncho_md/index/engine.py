"""Full-text engines. They hold ready-made terms and only nominate candidates; ranking is done in `read`."""

from __future__ import annotations

import json
import sqlite3
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

from goncho_md import files

_T = TypeVar("_T")
_BEST = "ORDER BY bm25(fts) LIMIT ?"
_SCORED_FOR_EACH = 25  # of the passages that are asked for
_FOUND_FOR_EACH = 1500
_FEWEST_TERMS = 3
_PAIRED = 16  # with more common terms than this, hardly a passage lacks two, and the pairs cost more than they save


class Fts5Engine:
    TABLES: tuple[str, ...] = (
        "CREATE VIRTUAL TABLE fts USING fts5(terms, labels, content='', tokenize='ascii')",
        "CREATE VIRTUAL TABLE vocabulary USING fts5vocab(fts, row)",
    )

    def apply(self, db: sqlite3.Connection, added_after: int, leaving: Sequence[tuple[int]]) -> None:
        """Take in a change of passages, inside the write transaction that makes it."""
        rows = "id, terms, labels FROM passages WHERE"
        db.executemany(f"INSERT INTO fts (fts, rowid, terms, labels) SELECT 'delete', {rows} id = ?", leaving)
        db.execute(f"INSERT INTO fts (rowid, terms, labels) SELECT {rows} id > ?", (added_after,))

    def match(self, db: sqlite3.Connection, counts: Mapping[str, int], limit: int, every: bool) -> list[int]:
        """Ids of passages with any of the terms, or `every` one, best first. `counts` has each term's frequency.

        Scoring a passage costs ten times as much as finding it. So where very many match, only those are scored that
        have a rare term or two common ones, and the others come after them as far as there is room. In a huge index
        the commonest terms, which weigh the least, are not even looked up.
        """
        ordered = sorted(filter(counts.__getitem__, counts), key=counts.__getitem__)
        sums = list(accumulate(map(counts.__getitem__, ordered)))
        rare = bisect_right(sums, _SCORED_FOR_EACH * limit)
        terms = list(map(_quoted, ordered[: max(bisect_right(sums, _FOUND_FOR_EACH * limit), _FEWEST_TERMS)]))
        if every and len(few := _found(db, "LIMIT 2", " AND ".join(map(_quoted, counts)))) < 2:
            return few  # there is nothing to put in order
        if every or rare == len(ordered) or len(terms) == 1:
            return _found(db, _BEST, (" AND " if every else " OR ").join(map(_quoted, counts)), limit)
        if len(terms) - rare > _PAIRED:
            best = _found(db, _BEST, " OR ".join(terms), limit)
        elif len(terms) == 2 and not rare:  # each of them has both terms, so there is no other to score by
            best = _found(db, _BEST, " OR ".join(_any_two(terms)), limit)
        else:
            likely = " OR ".join([*terms[:rare], *_any_two(terms[rare:])])
            among = "AND +rowid IN (SELECT rowid FROM fts WHERE fts MATCH ?)"
            best = _found(db, f"{among} {_BEST}", " OR ".join(terms), likely, limit)
        for term in map(_quoted, ordered[rare:]):
            if len(best) < limit:
                best = list(dict.fromkeys(best + _found(db, "ORDER BY rowid DESC LIMIT ?", term, limit)))
        return best[:limit]

    def frequencies(self, db: sqlite3.Connection, terms: Sequence[str]) -> list[int]:
        """How many passages have each term."""
        rows = (db.execute("SELECT doc FROM vocabulary WHERE term = ?", (term,)).fetchone() for term in terms)
        return [int(row[0]) if row else 0 for row in rows]

    def holders(self, db: sqlite3.Connection, term: str) -> list[int]:
        """The ids of those that have the term, in any order."""
        listed = db.execute("SELECT json_group_array(rowid) FROM fts WHERE fts MATCH ?", (_quoted(term),)).fetchone()
        return list(json.loads(listed[0]))  # a row for each would take three times as long


def _found(db: sqlite3.Connection, tail: str, *values: str | int) -> list[int]:
    return [row[0] for row in db.execute(f"SELECT rowid FROM fts WHERE fts MATCH ? {tail}", values)]


def _any_two(terms: Sequence[str]) -> list[str]:
    """One from each half, or two from the same. That names each term far less often than all pairs would."""
    left, right = terms[: len(terms) // 2], terms[len(terms) // 2 :]
    return [f"(({' OR '.join(left)}) AND ({' OR '.join(right)}))", *_any_two(left), *_any_two(right)] if left else []


def _quoted(term: str) -> str:
    return '"' + term.replace('"', '""') + '"'


class WhooshEngine:
    """The same calls. Its files are outside SQLite's transaction, so it checks that it is in step before each use."""

    TABLES = ()

    def __init__(self, folder: Path) -> None:
        from filelock import FileLock
        from whoosh import query

        self._query = query
        self._folder = folder
        self._lock = FileLock(folder.with_name(folder.name + ".lock"), timeout=120, thread_local=False)

    def apply(self, db: sqlite3.Connection, added_after: int, leaving: Sequence[tuple[int]]) -> None:
        """Nothing yet: the transaction may still roll back. The next read catches up with what was committed."""

    def match(self, db: sqlite3.Connection, counts: Mapping[str, int], limit: int, every: bool) -> list[int]:
        wanted = (self._query.And if every else self._query.Or)([self._query.Term("terms", term) for term in counts])
        return self._use(db, lambda searcher: [int(hit["id"]) for hit in searcher.search(wanted, limit=limit)])

    def frequencies(self, db: sqlite3.Connection, terms: Sequence[str]) -> list[int]:
        # Whoosh's own figure still counts deleted passages.
        def count(searcher: Any) -> list[int]:
            return [sum(1 for _ in searcher.document_numbers(terms=term)) for term in terms]

        return self._use(db, count) if terms else []

    def holders(self, db: sqlite3.Connection, term: str) -> list[int]:
        return self._use(db, lambda searcher: [int(stored["id"]) for stored in searcher.documents(terms=term)])

    def _use(self, db: sqlite3.Connection, read: Callable[[Any], _T]) -> _T:
        with self._lock:
            try:
                with self._in_step(db).searcher() as searcher:
                    return read(searcher)
            except Exception:  # noqa: BLE001 - damaged Whoosh files fail with any kind of error
                files.remove_all(self._folder)
                with self._in_step(db).searcher() as searcher:
                    return read(searcher)

    def _in_step(self, db: sqlite3.Connection) -> Any:
        from whoosh import analysis, fields, index

        meta = dict(db.execute("SELECT key, value FROM meta").fetchall())
        note = self._folder / "state"
        instance, generation, newest = note.read_text().split() if note.exists() else ("", "", "0")
        if instance != meta["instance"] or int(generation) > meta["generation"]:
            files.remove_all(self._folder)
            self._folder.mkdir(parents=True, exist_ok=True)
            text = fields.TEXT(analysis.SpaceSeparatedTokenizer(), phrase=False)
            index.create_in(str(self._folder), fields.Schema(id=fields.ID(stored=True, unique=True), terms=text))
            generation, newest = "-1", "0"
        opened = index.open_dir(str(self._folder))
        if int(generation) < meta["generation"]:
            note.unlink(missing_ok=True)
            live = {row[0] for row in db.execute("SELECT id FROM passages")}
            with opened.writer() as writer:
                with opened.reader() as reader:
                    gone = [number for number, stored in reader.iter_docs() if int(stored["id"]) not in live]
                for number in gone:
                    writer.delete_document(number)
                for row in db.execute("SELECT id, terms || ' ' || labels FROM passages WHERE id > ?", (int(newest),)):
                    writer.add_document(id=str(row[0]), terms=row[1])
            note.write_text(f"{meta['instance']} {meta['generation']} {max([int(newest), *live])}")
        return opened


Engine = Fts5Engine | WhooshEngine
