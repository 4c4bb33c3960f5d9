"""The index of one space, and keeping it current. Questions about memories go through `Visible`."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from goncho_md.errors import StorageError
from goncho_md.index.cache import Database, hurrying
from goncho_md.index.engine import Fts5Engine, WhooshEngine
from goncho_md.index.schema import TABLES, VERSION, Job, key_of
from goncho_md.index.watcher import Watcher
from goncho_md.model import Problem
from goncho_md.vault.folder import Folder
from goncho_md.vault.layout import derived_id, is_our_id
from goncho_md.vault.textfile import Composed, content_hash

if TYPE_CHECKING:
    from goncho_md.vault.document import Document, Earlier

Progress = Callable[[str, int, int], None]
"""Called with a label, the work done and the total."""

_T = TypeVar("_T")
_MOST_OWED = 500
_ANY_TOPIC = None
_MOST_COUNTS = 50_000
_MOST_ADDITIONS = 2000
# Numbers are never reused, so these three tell one set of passages from any other.
_STATE = """SELECT (SELECT value FROM meta WHERE key = 'instance'), (SELECT value FROM meta WHERE key = 'passages'),
    (SELECT coalesce(max(id), 0) FROM passages)"""


class Index:
    def __init__(self, folder: Folder, cache: Path, engine: str, vector_cache: Path) -> None:
        self.folder = folder
        self.vector_cache = vector_cache
        name = f"{derived_id(folder.space)}-{engine}"
        self._engine = Fts5Engine() if engine == "fts5" else WhooshEngine(cache / name)
        self.database = Database(cache / f"{name}.db", (*TABLES, *self._engine.TABLES), VERSION, self.update)
        self.watcher = Watcher()
        self.folder_read = time.monotonic()
        self.looked: float | None = None
        """When its files were last looked at."""
        self.lacks: str | None = None
        """Why the latest hurried read may not see every edit."""
        self._counts: dict[str, int] = {}
        self._counted_at: tuple[Any, ...] | None = None
        self._owed: dict[str, Document] = {}
        self._topics: set[Hashable] = set()

    def written(self, documents: Mapping[str, Document], may_wait: bool, topics: Iterable[Hashable] = ()) -> None:
        """Take in a write. One that `may_wait` does so until the next question, so that many share a transaction.

        If it names `topics`, it can go on waiting through the questions that are asked `about` others.
        """
        with self.database.lock:
            self._owed |= documents
            self._topics.update(topics or [_ANY_TOPIC])
            if not may_wait or len(self._owed) >= _MOST_OWED:
                self.catch_up()

    @contextmanager
    def about(self, topics: Iterable[Hashable]) -> Iterator[None]:
        """For questions whose answers only a write on one of these topics can change."""
        with self.database.lock:
            if not self._topics.isdisjoint([_ANY_TOPIC, *topics]):
                self.catch_up()
            waiting, self._owed = self._owed, {}
            try:
                yield
            finally:
                self._owed = waiting

    def catch_up(self) -> None:
        if not self._topics:  # most often, and then there is no need to wait for the lock
            return
        with self.database.lock:
            if not self._owed:  # another thread was first, or this one is asking `about` something
                return
            owed, self._owed, self._topics = self._owed, {}, set()
            try:
                self.update(list(owed), parsed=owed)
            except StorageError as error:
                import logging

                logging.getLogger(__name__).info("The write stands, and the next read indexes it: %s", error)

    def _ask(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        self.catch_up()
        return self.database.run(work)

    def update(
        self,
        paths: Sequence[str] | None = None,
        progress: Progress | None = None,
        parsed: Mapping[str, Document] | None = None,
        *,
        hurried: bool = False,
    ) -> dict[str, str]:
        """Index what changed at or under `paths`, or anywhere. Returns what happened to each file.

        `parsed` are documents that the writer has already, which spares parsing their files again. If
        `hurried`, it raises `BusyError` rather than wait for another process.
        """
        with self.database.lock:
            if self.database.reopen_if_replaced() or "scanned" not in self.meta():
                paths = None
            if paths is not None and not paths:
                return {}

            def work(db: sqlite3.Connection) -> dict[str, str]:
                outcomes = {}
                found = (job for under in paths or () for job in _differences(db, self.folder, under))
                jobs = list(dict.fromkeys(found)) if paths else _differences(db, self.folder, None)
                is_first = paths is None and "scanned" not in self.meta()
                with hurrying(db) if hurried and (jobs or is_first) else nullcontext():
                    if jobs:
                        from goncho_md.index.update import apply  # most reads never need it

                        outcomes = apply(db, self._engine, self.folder, jobs, progress=progress, parsed=parsed or {})
                    if is_first:
                        db.execute("REPLACE INTO meta VALUES ('scanned', 1)")
                return outcomes

            return self.database.run(work)

    def sql(self, query: str, values: Sequence[Any] = ()) -> list[sqlite3.Row]:
        """Raw rows, for this package alone."""
        return self._ask(lambda db: db.execute(query, values).fetchall())

    def meta(self) -> dict[str, Any]:
        return {row[0]: row[1] for row in self.sql("SELECT key, value FROM meta")}

    def size(self) -> tuple[int, int]:
        """The number of passages, and of their terms."""
        meta = self.meta()
        return meta["passages"], meta["length"]

    def match(self, terms: Sequence[str], limit: int, every: bool) -> list[int]:
        """The ids of the engine's best passages, visible or not."""
        counts = self.frequencies(terms)
        return self._ask(lambda db: self._engine.match(db, counts, limit, every)) if terms else []

    def frequencies(self, terms: Iterable[str]) -> dict[str, int]:
        """How many passages hold each term. Counting a common one is slow, so the counts are kept."""
        wanted = list(terms)

        def work(db: sqlite3.Connection) -> dict[str, int]:
            before, state, known = self._counted_at, tuple(db.execute(_STATE).fetchone()), self._counts
            self._counted_at = None
            if state != before:
                _count_additions(db, known, before, state)
            unknown = [term for term in wanted if term not in known]
            known.update(zip(unknown, self._engine.frequencies(db, unknown), strict=True))
            # Another process may have written while we counted.
            holds = (state == before and not unknown) or state == tuple(db.execute(_STATE).fetchone())
            if holds and len(known) < _MOST_COUNTS:
                self._counted_at = state
            return {term: known[term] for term in wanted}

        return self._ask(work)

    def holders(self, term: str) -> list[int]:
        return self._ask(lambda db: self._engine.holders(db, term))

    def approves(self, hashes: Sequence[str]) -> set[str]:
        """Those of these hashes whose content a person has released or vouched for."""
        approved = "SELECT approves FROM files WHERE approves IN (SELECT value FROM json_each(?))"
        return {row[0] for row in self.sql(approved, (json.dumps(hashes),))} if hashes else set()

    def holds_over(self, count: int, folder: str | None = None) -> bool:
        under = "WHERE path > ?2 || '/' AND path < ?2 || '0'" if folder else "WHERE ?2 IS NULL"
        return bool(self.sql(f"SELECT 1 FROM files {under} LIMIT 1 OFFSET ?1", (count, folder)))

    def segment_count(self, session: str, peer: str | None, folder: str) -> int:
        query = "SELECT count(*) FROM files WHERE path > ?1 || '/' AND path < ?1 || '0' AND session = ?2 AND peer IS ?3"
        return int(self.sql(query, (folder, session, peer))[0][0])

    def recognised(self, path: str, data: bytes) -> bytes:
        """What was indexed as UTF-8 needs no decoder, which is slow to load. A batch need not be taken in for this."""
        query, key = "SELECT 1 FROM files WHERE path = ? AND hash = ? AND is_utf8", (key_of(path), content_hash(data))
        return Composed(data) if self.database.run(lambda db: db.execute(query, key).fetchone()) else data

    def earlier(self, path: str, hash: str) -> Earlier | None:
        """If it has this content, which is several turns and nothing else, and has found nothing wrong in it."""
        from goncho_md.text.languages import clues
        from goncho_md.vault.document import Earlier

        query = """SELECT count(*), count(p.speaker), group_concat(p.text, char(10)) FROM files f
            JOIN passages p ON p.file = f.id WHERE f.path = ? AND f.hash = ? AND f.problems IS NULL"""
        [(parts, turns, said)] = self.sql(query, (path, hash))
        return Earlier(hash, turns, clues(said)) if parts == turns > 1 else None

    def problems(self, peer: str | None, clashes: bool = True) -> list[Problem]:
        """What is wrong with the files. It is in our own words, and covers files that cannot be read at all."""
        own = "coalesce(peer = ?, 1)"
        rows = self.sql(f"SELECT path, problems FROM files WHERE problems IS NOT NULL AND {own}", (peer,))
        found = [Problem(path, line, message) for path, listed in rows for line, message in json.loads(listed)]
        alike = "SELECT uid, json_group_array(path), min(kind = 'note'), count(DISTINCT hash) FROM files"
        twice = "GROUP BY uid HAVING count(*) > 1"
        shared = f"{alike} WHERE uid IN (SELECT uid FROM files {twice}) AND {own} {twice}"
        for uid, listed, are_notes, versions in self.sql(shared, (peer,)) if clashes else ():
            if are_notes and versions > 1 and not is_our_id(uid):
                continue  # a site's `id: intro` in each of its folders
            first, *copies = sorted(json.loads(listed))
            message = f"The id {uid[:40]!r} is also in {first}. Remove the `id` line from the copy."
            found += [Problem(path, 1, message) for path in copies]
        return sorted(found, key=lambda problem: (problem.path, problem.line))

    def folders(self) -> list[str]:
        return list({row[0].rpartition("/")[0] for row in self.sql("SELECT path FROM files")})

    def paths_like(self, pattern: str) -> list[str]:
        return [row[0] for row in self.sql("SELECT path FROM files WHERE path LIKE ? ORDER BY path", (pattern,))]

    def sharing_turns(self) -> list[list[str]]:
        """The transcripts that have a turn in common, the one with the shortest path first."""
        shared = """SELECT DISTINCT json_group_array(DISTINCT f.path) FROM passages p JOIN files f ON f.id = p.file
            WHERE p.uid IN (SELECT uid FROM passages WHERE uid IS NOT NULL GROUP BY uid HAVING count(*) > 1)
            AND p.speaker IS NOT NULL GROUP BY p.uid HAVING count(DISTINCT f.id) > 1"""
        return [sorted(json.loads(row[0]), key=lambda path: (len(path), path)) for row in self.sql(shared)]

    def is_sound(self) -> bool:
        return bool(self.sql("PRAGMA quick_check")[0][0] == "ok")

    def close(self) -> None:
        self.watcher.stop()
        self.database.close()


def _count_additions(
    db: sqlite3.Connection, counts: dict[str, int], before: Sequence[Any] | None, state: Sequence[Any]
) -> None:
    """Bring the counts up to date if passages were only added, and else forget them."""
    instance, passages, newest = state
    if before and before[0] == instance and 0 < newest - before[2] <= _MOST_ADDITIONS:
        added = db.execute("SELECT terms || ' ' || labels FROM passages WHERE id > ?", (before[2],)).fetchall()
        if len(added) == passages - before[1]:
            for (terms,) in added:
                for term in counts.keys() & terms.split():
                    counts[term] += 1
            return
    counts.clear()


def _differences(db: sqlite3.Connection, folder: Folder, under: str | None) -> list[Job]:
    """The files at or under a path, or anywhere, that the index does not have as they are now."""
    seen = folder.scan(under)
    where = "WHERE path = ?1 OR (path > ?1 || '/' AND path < ?1 || '0')" if under else ""
    rows = db.execute(f"SELECT path, stamp FROM files {where}", [key_of(under)] if under else [])
    rows.row_factory = None
    stale = {}
    for path, stamp in rows:  # one at a time, as there may be a million
        if seen.get(path) == stamp:
            del seen[path]
        else:
            stale[path] = stamp
    jobs: list[Job] = []
    for path in sorted(seen):
        before = stale.pop(key_of(path), None)
        if before != seen[path]:
            row = before is not None and db.execute("SELECT hash FROM files WHERE path = ?", (key_of(path),)).fetchone()
            jobs.append((path, seen[path], row[0] if row else None))
    return jobs + [(path, None, None) for path in stale]
