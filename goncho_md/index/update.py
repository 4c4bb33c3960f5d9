"""Bringing the tables in line with the files, touching only what changed."""

from __future__ import annotations

import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from goncho_md.files import settled, signature
from goncho_md.index.cache import writing
from goncho_md.index.engine import Engine, Entry
from goncho_md.index.rows import FileRow, PassageRow, FileRows, to_rows
from goncho_md.index.schema import marks
from goncho_md.index.space import Job, Progress, key_of
from goncho_md.vault.document import Document, parse
from goncho_md.vault.folder import CONFLICTED, Folder
from goncho_md.vault.layout import kind_at
from goncho_md.vault.textfile import content_hash

_CHUNK = 3000
_SPREAD_FROM = 2500
_PASSAGE_FIELDS = ", ".join(PassageRow._fields)
_INSERT_PASSAGE = f"INSERT INTO passages (file, {_PASSAGE_FIELDS}) VALUES (?, {marks(PassageRow._fields)})"
_PUT_FILE = f"REPLACE INTO files (id, {', '.join(FileRow._fields)}) VALUES (?, {marks(FileRow._fields)})"


def apply(
    db: sqlite3.Connection,
    engine: Engine,
    folder: Folder,
    jobs: Sequence[Job],
    *,
    progress: Progress | None,
    parsed: Mapping[str, Document],
) -> dict[str, str]:
    """Returns "added", "changed" or "removed" by path. Short transactions let other processes have their turn."""
    outcomes: dict[str, str] = {}
    chunk: list[Job] = []
    loaded: list[FileRows | str | None] = []
    passages = 0
    for done, (job, rows) in enumerate(zip(jobs, _load_all(folder, jobs, parsed), strict=True), 1):
        chunk.append(job)
        loaded.append(rows)
        passages += len(rows.passages) if isinstance(rows, FileRows) else 1
        if passages >= _CHUNK or done == len(jobs):
            with writing(db):
                outcomes |= _store(db, engine, folder, chunk, loaded)
            chunk = []
            loaded = []
            passages = 0
        if progress:
            progress("Indexing", done, len(jobs))
    return outcomes


def _load_all(folder: Folder, jobs: Sequence[Job], parsed: Mapping[str, Document]) -> Iterator[FileRows | str | None]:
    if len(jobs) < _SPREAD_FROM or (os.cpu_count() or 1) == 1 or getattr(sys, "frozen", False):
        return (_load(folder, job, parsed.get(job[0])) for job in jobs)
    from goncho_md.index.workers import spread

    return spread(partial(_load, folder), jobs)


def _load(folder: Folder, job: Job, parsed: Document | None = None) -> FileRows | str | None:
    """A file's rows; only its new signature, if its content is as before; or None, if it is gone."""
    path, stamp, known_hash = job
    if stamp is None:
        return None
    # A file saved just now could be saved again with the same signature, so it is read once more next time.
    stamp = stamp if settled(stamp) else ""
    if key_of(path) != path:
        return to_rows(parse(key_of(path), "The file's name is not valid Unicode. Rename it."), stamp)
    data = _as_a_copy(path) or folder.read(path)
    hash_now = content_hash(data) if isinstance(data, bytes) else "unreadable"
    if hash_now == known_hash:
        return stamp
    return to_rows(parsed if parsed and parsed.record.hash == hash_now else parse(path, data), stamp)


def _as_a_copy(path: str) -> str | None:
    """Why a note in the vault is not searched. It is still committed, since it may hold what the original lacks."""
    if "conflict" in path.lower() and CONFLICTED.search(path) and kind_at(path).name == "note":
        return "This is a conflicted copy, so it is not searched. Move what you need to the original, and delete it."
    return None


def _store(
    db: sqlite3.Connection, engine: Engine, folder: Folder, jobs: Sequence[Job], loaded: Sequence[FileRows | str | None]
) -> dict[str, str]:
    outcomes: dict[str, str] = {}
    added: list[Entry] = []
    removed: list[Entry] = []
    links: list[tuple[int | None, str, str]] = []
    totals: Counter[str] = Counter()
    for (path, stamp, known_hash), rows in zip(jobs, loaded, strict=True):
        old = db.execute("SELECT id, hash FROM files WHERE path = ?", (key_of(path),)).fetchone()
        if _stamp_now(folder, path) != stamp or (isinstance(rows, str) and (not old or old["hash"] != known_hash)):
            # Another process may have indexed a newer version while we parsed; ours must not replace it.
            rows = _load(folder, (path, folder.scan(path).get(path), None))
        if isinstance(rows, str):
            db.execute("UPDATE files SET stamp = ? WHERE path = ?", (rows, path))
            continue
        if rows is not None:
            file = db.execute(_PUT_FILE, (old and old["id"], *rows.file)).lastrowid
        elif old:
            file = old["id"]
            db.execute("DELETE FROM files WHERE id = ?", (file,))
        else:
            continue
        if not (old and rows and old["hash"] == rows.file.hash):
            outcomes[path] = "removed" if rows is None else "changed" if old else "added"
        if old:
            db.execute("DELETE FROM links WHERE file = ?", (file,))
        if rows:
            links += [(file, *link) for link in rows.links]
        stale = _passages_of(db, file) if old else {}
        for passage in rows.passages if rows else ():
            if stale.pop(passage, None) is None:
                added.append(
                    (db.execute(_INSERT_PASSAGE, (file, *passage)).lastrowid or 0, passage.terms, passage.labels)
                )
                totals["passages"] += 1
                totals["length"] += passage.length
        for passage, number in stale.items():
            db.execute("DELETE FROM passages WHERE id = ?", (number,))
            removed.append((number, passage.terms, passage.labels))
            totals.update(passages=-1, length=-passage.length)
    db.executemany("INSERT INTO links VALUES (?, ?, ?)", links)
    if outcomes or added or removed:
        totals["generation"] = 1
        db.executemany("UPDATE meta SET value = value + ?2 WHERE key = ?1", totals.items())
        engine.apply(db, added, removed)
    return outcomes


def _passages_of(db: sqlite3.Connection, file: int | None) -> dict[PassageRow, int]:
    rows = db.execute(f"SELECT id, {_PASSAGE_FIELDS} FROM passages WHERE file = ?", (file,))
    return {PassageRow(*row[1:]): row[0] for row in rows}


def _stamp_now(folder: Folder, path: str) -> str | None:
    try:
        return signature(os.lstat(folder.locate(path)))
    except OSError:
        return None
