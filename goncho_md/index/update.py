"""Bringing the tables in line with the files: each that changed is read, made into rows, and stored."""

from __future__ import annotations

import json
import os
import sqlite3
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import fields
from datetime import datetime
from itertools import accumulate, groupby, islice
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from goncho_md.files import settled, signature
from goncho_md.index.cache import writing
from goncho_md.index.engine import Engine
from goncho_md.index.schema import Job, digest, embedded_text, key_of, link_rows, marks
from goncho_md.model import Record, to_json
from goncho_md.text.languages import clues, of_file, of_passages, stems
from goncho_md.text.text import searched_text
from goncho_md.text.words import terms
from goncho_md.vault.folder import CONFLICTED, Folder
from goncho_md.vault.layout import APPROVALS, KINDS, kind_at, members_of, within_space
from goncho_md.vault.textfile import Composed, content_hash

if TYPE_CHECKING:
    from goncho_md.vault.document import Document
    from goncho_md.vault.parts import Part

_Row = tuple[Any, ...]
"""The columns of a table in their order, without the numbers of the passage and the file."""
_Loaded = tuple[_Row, list[_Row], list[tuple[str, str]]] | str | None
"""A file's row, passages and links; only its new signature, if its content is as before; or None, if it is gone.

After an append, the passages are only the new ones.
"""

_CHUNK = 3000  # passages in a transaction, at least
_SPREAD_FROM = 2500
_PARCEL = 250
_START = "import sys; sys.path[:] = sys.argv[1:]; from goncho_md.index.update import serve; serve()"
_LEAD = 100
_DEFAULTS: dict[str, Any] = {item.name: item.default for item in fields(Record) if item.name != "text"} | {"fields": {}}
_VALUES = attrgetter(*_DEFAULTS)
_ENCODER = json.JSONEncoder(default=to_json, separators=(",", ":"), check_circular=False)


def apply(
    db: sqlite3.Connection,
    engine: Engine,
    folder: Folder,
    jobs: Sequence[Job],
    *,
    progress: Callable[[str, int, int], None] | None,
    parsed: Mapping[str, Document],
) -> dict[str, str]:
    """Returns "added", "changed" or "removed" by path.

    Each transaction stands alone, so other processes have their turn, and a run that is stopped loses only its last.
    In a large index each one rewrites most pages of the tables' indexes, so their number must not grow with the work.
    """
    outcomes: dict[str, str] = {}
    chunk: list[tuple[Job, _Loaded]] = []
    passages = 0
    parcels = _parcels(jobs)
    if len(jobs) < _SPREAD_FROM or (os.cpu_count() or 1) == 1 or getattr(sys, "frozen", False):
        loading = (one for parcel in parcels for one in _load(folder, parcel, parsed))
    else:
        loading = _load_on_all_cores(folder, parcels)
    with closing(loading):
        for done, (job, loaded) in enumerate(zip(jobs, loading, strict=True), 1):
            chunk.append((job, loaded))
            passages += len(loaded[1]) if isinstance(loaded, tuple) else 1
            if passages >= max(_CHUNK, len(jobs) // 16) or done == len(jobs):
                with writing(db):
                    outcomes |= _store(db, engine, folder, chunk)
                chunk, passages = [], 0
            if progress and (done % (len(jobs) // 1000 + 1) == 0 or done == len(jobs)):
                progress("Indexing", done, len(jobs))
    return outcomes


def _parcels(jobs: Sequence[Job]) -> list[list[Job]]:
    """The files that are in memory together. One that is large, by the size in its signature, counts as many."""
    sizes = ((stamp or "").rpartition(" ")[2] for _, stamp, _ in jobs)
    ends = accumulate(1 + (int(size) >> 12 if size.isdecimal() else 0) for size in sizes)
    return [list(parcel) for _, parcel in groupby(jobs, lambda _: next(ends) // _PARCEL)]


def _load_on_all_cores(folder: Folder, parcels: Sequence[Sequence[Job]]) -> Generator[_Loaded, None, None]:
    """By plain subprocesses. `multiprocessing` would fork a process that has threads, or re-run the host's script."""
    import pickle
    from concurrent.futures import ThreadPoolExecutor
    from subprocess import DEVNULL, PIPE, Popen

    count = min(os.cpu_count() or 1, 8)
    workers: dict[int, Any] = {}

    def load(parcel: Sequence[Job]) -> Any:
        thread = threading.get_ident()
        try:
            if thread not in workers:
                command = [sys.executable, "-c", _START, *sys.path]
                workers[thread] = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
            pickle.dump((folder, parcel), workers[thread].stdin)
            workers[thread].stdin.flush()
            return pickle.load(workers[thread].stdout)
        except (OSError, EOFError, ValueError, pickle.PickleError):
            return _load(folder, parcel, {})  # what a worker cannot do is done here

    pool = ThreadPoolExecutor(count)
    try:
        started = (pool.submit(load, parcel) for parcel in parcels)
        # Enough to keep the workers busy during a transaction, and so few that the results take little memory.
        ahead = deque(islice(started, 6 * count + len(parcels) // 100))
        while ahead:
            yield from ahead.popleft().result()
            ahead.extend(islice(started, 1))
    finally:
        pool.shutdown(cancel_futures=True)
        for worker in workers.values():
            worker.kill()
            worker.communicate()


def serve() -> None:
    """A worker. It ends with its input, and so with the process that started it."""
    import gc
    import pickle

    gc.set_threshold(100_000)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        folder, parcel = pickle.load(sys.stdin.buffer)
        pickle.dump(_load(folder, parcel, {}), sys.stdout.buffer)
        sys.stdout.buffer.flush()


def _load(folder: Folder, jobs: Sequence[Job], parsed: Mapping[str, Document]) -> list[_Loaded]:
    """Each step is done for all files before the next. That keeps its code and tables in the processor's cache."""
    # A file saved just now could be saved again with the same signature, so it is read once more next time.
    stamps = {path: stamp if settled(stamp) else "" for path, stamp, _ in jobs if stamp is not None}
    contents = [(path, _read(folder, path), known) for path, _, known in jobs if path in stamps]
    documents = {path: _parsed(path, data, known, parsed.get(path)) for path, data, known in contents}
    rows = {
        path: (_file_row(one, stamps[path]), _passage_rows(one), link_rows(one))
        for path, one in documents.items()
        if one
    }
    return [rows.get(path) or stamps.get(path) for path, _, _ in jobs]


def _read(folder: Folder, path: str) -> bytes | str:
    """Its bytes, or why it is not read."""
    if key_of(path) != path:
        return "The file's name is not valid Unicode. Rename it."
    # It is still committed, since it may hold what the original lacks.
    if "conflict" in path.lower() and CONFLICTED.search(path) and kind_at(path).name == "note":
        return "This is a conflicted copy, so it is not searched. Move what you need to the original, and delete it."
    return folder.read(path)


def _parsed(path: str, data: bytes | str, known_hash: str | None, written: Document | None) -> Document | None:
    """None if the index has this content."""
    hash_now = content_hash(data) if isinstance(data, bytes) and (known_hash or written) else "not known"
    if hash_now == known_hash:
        return None
    if written and written.record.hash == hash_now:
        if _suffices(written, known_hash):
            return written
        data = Composed(data) if written.is_utf8 and isinstance(data, bytes) else data
    from goncho_md.vault import document  # a read after a write finds only a new signature, and needs no parser

    return document.parse(key_of(path), data)


def _suffices(written: Document, known_hash: str | None) -> bool:
    """An append lacks the earlier turns. So the index must have those, and their languages must stay as they are."""
    if written.earlier is None:
        return True
    before = written.earlier.clues | clues(_labels(written))
    after = before.union(*(clues(part.text) for part in written.parts))
    return written.earlier.hash == known_hash and of_file(before) == of_file(after)


def _file_row(document: Document, stamp: str) -> _Row:
    record, extra = document.record, document.record.fields
    values = zip(_DEFAULTS.items(), _VALUES(record), strict=True)
    # Only a person's decision counts. No adapter or import can write one, as none can write in `review/`.
    by_person = record.kind == "review" and record.readable and extra.get("resolved_by", "").startswith("person:")
    decided = extra.get("content") if by_person and extra.get("resolution") else None
    return (
        record.path,
        stamp,
        record.hash,
        record.id,
        record.kind,
        record.name or extra.get("resolution") or extra.get("layer") or extra.get("about"),
        record.peer,
        record.project and record.project.casefold(),
        record.session,
        int(document.confined),
        int(record.pinned),
        "".join([f"\n{tag.casefold()}/" for tag in record.tags]),
        _seconds(record.valid_from),
        _seconds(record.valid_until),
        json.dumps(members_of(record)) if "peers" in extra else None,
        decided,
        decided if extra.get("resolution") in APPROVALS else None,
        json.dumps([[problem.line, problem.message] for problem in document.problems]) if document.problems else None,
        int(document.is_utf8),
        _ENCODER.encode({name: value for (name, default), value in values if value != default}),
    )


def _name(record: Record) -> str:
    """A claim's file name only repeats its text, and a transcript's is not about its content."""
    if record.kind == "note":
        return "/".join(within_space(record.path).split("/")[-3:]).rpartition(".")[0]
    return record.name or ""


def _labels(document: Document) -> str:
    record = document.record
    tags = [tag for tag in record.tags if tag not in document.inline_tags]  # those are words of their own passage
    return " ".join([_name(record), record.title, *document.aliases, *tags])


def _passage_rows(document: Document) -> list[_Row]:
    record, parts, earlier = document.record, document.parts, document.earlier
    labels = _labels(document)
    title = record.title or _name(record).rpartition("/")[2]
    # These stand for the note, so they find its opening.
    opening = f"{labels} {document.description} {record.when}"
    first_title = ". ".join(filter(None, [title, record.when[: 5 * _LEAD]]))
    spoken = of_passages([part.text for part in parts], clues(labels).union(earlier.clues if earlier else ()))
    rows = []
    for at in range(bool(earlier), len(parts)):  # the last earlier turn is there only to lead in to the next
        seq = at + earlier.turns - 1 if earlier else at
        lead = _lead(parts[at], parts[at - 1], title) if at else _lead(parts[at], None, first_title)
        rows.append(_passage_row(seq, parts[at], record, labels if at else opening, lead, spoken=spoken[at]))
    return rows


def _lead(part: Part, before: Part | None, title: str) -> str:
    """What a model needs to read first. "Yes, on Friday" means nothing without the end of the turn before it."""
    if part.speaker is None:
        return "".join([f"{label}: " for label in (title, part.heading) if label])
    if before is None or before.status or before.held or (len(before.text) > 6 * _LEAD and len(part.text) > _LEAD):
        return f"{part.speaker}: "
    tail = before.text[-_LEAD:].partition(" ")[2] if len(before.text) > _LEAD else before.text
    return f"{tail} {part.speaker}: "


def _passage_row(seq: int, part: Part, record: Record, labels: str, lead: str, *, spoken: frozenset[str]) -> _Row:
    text, speaker = searched_text(part.text), part.speaker
    if not KINDS[record.kind].searched:
        text, speaker, labels, spoken = "", None, "", frozenset()
    labels = f"{labels} {part.heading}"
    words = terms(text)
    voice = terms(speaker) if speaker else []
    same = digest(part.text)
    embedded = embedded_text(lead, part.text)
    return (
        len(words),
        seq,
        part.id,
        part.line,
        part.status or record.status,
        part.peer,
        part.held,
        digest(f"{part.speaker} {part.text.partition(chr(10))[0]}") if part.kind == "error" else None,
        same,
        _seconds(part.at or record.created or record.updated),
        part.at.isoformat() if part.at else None,
        part.speaker,
        voice[0] if voice else None,
        part.role,
        part.ref,
        same if embedded == part.text else digest(embedded),
        " ".join(terms(labels) + voice + stems(labels, spoken)),
        " ".join(words + stems(text, spoken)),
        " ".join(sorted(spoken)) or None,
        lead,
        part.heading,
        part.text,
    )


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


def _store(
    db: sqlite3.Connection, engine: Engine, folder: Folder, chunk: Sequence[tuple[Job, _Loaded]]
) -> dict[str, str]:
    outcomes: dict[str, str] = {}
    added: list[_Row] = []
    leaving: dict[tuple[int], int] = {}  # with the length of each
    links: list[_Row] = []
    for (path, stamp, known_hash), early in chunk:
        file, old_hash = db.execute("SELECT id, hash FROM files WHERE path = ?", (key_of(path),)).fetchone() or (
            0,
            None,
        )
        loaded = early
        is_partial = isinstance(early, str) or _first_seq(early)
        if _stamp_now(folder, path) != stamp or (is_partial and old_hash != known_hash):
            # Another process may have indexed a newer version while we parsed; ours must not replace it.
            (loaded,) = _load(folder, [(path, folder.scan(path).get(path), None)], {})
        if isinstance(loaded, str):
            db.execute("UPDATE files SET stamp = ? WHERE id = ?", (loaded, file))
            continue
        # A passage that is as before keeps its number, so an append to a transcript adds one.
        stale = {}
        if file:
            known = db.execute("SELECT * FROM passages WHERE file = ? AND seq >= ?", (file, _first_seq(loaded)))
            stale = {row[2:]: row[0] for row in known}
            db.execute("DELETE FROM links WHERE file = ?", (file,))
        if loaded:
            row, passages, own_links = loaded
            if row[2] != old_hash:
                outcomes[path] = "changed" if file else "added"
            file = db.execute(f"REPLACE INTO files VALUES (?, {marks(row)})", (file or None, *row)).lastrowid
            added += [(file, *passage) for passage in passages if not (stale and stale.pop(passage, None))]
            links += [(file, *link) for link in own_links]
        elif file:
            db.execute("DELETE FROM files WHERE id = ?", (file,))
            outcomes[path] = "removed"
        leaving |= {(number,): passage[0] for passage, number in stale.items()}
    db.executemany("INSERT INTO links VALUES (?, ?, ?)", links)
    if outcomes or added or leaving:
        newest = db.execute("SELECT coalesce(max(id), 0) FROM passages").fetchone()[0]
        if added:
            db.executemany(f"INSERT INTO passages VALUES (NULL, {marks(added[0])})", added)
        engine.apply(db, newest, list(leaving))
        db.executemany("DELETE FROM passages WHERE id = ?", leaving)
        length = sum(row[1] for row in added) - sum(leaving.values())
        totals = {"generation": 1, "passages": len(added) - len(leaving), "length": length}
        db.executemany("UPDATE meta SET value = value + ?2 WHERE key = ?1", totals.items())
    return outcomes


def _first_seq(loaded: _Loaded) -> int:
    return int(loaded[1][0][1]) if isinstance(loaded, tuple) and loaded[1] else 0


def _stamp_now(folder: Folder, path: str) -> str | None:
    try:
        return signature(os.lstat(folder.locate(path)))
    except OSError:
        return None
