"""Bringing the tables in line with the files, touching only what changed."""

from __future__ import annotations

import gc
import json
import os
import pickle
import sqlite3
import subprocess
import sys
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import fields
from datetime import datetime
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from goncho_md.files import settled, signature
from goncho_md.index.cache import writing
from goncho_md.index.engine import Engine, Entry
from goncho_md.index.schema import digest, embedded_text, link_rows, marks
from goncho_md.index.space import Job, Progress, key_of
from goncho_md.model import Record, to_json
from goncho_md.text.data import searched_text
from goncho_md.text.languages import of_passages, stems
from goncho_md.text.words import terms
from goncho_md.vault.document import Document, parse
from goncho_md.vault.folder import CONFLICTED, Folder
from goncho_md.vault.layout import APPROVALS, KINDS, kind_at, members_of, within_space
from goncho_md.vault.parts import Part
from goncho_md.vault.textfile import content_hash

_CHUNK = 3000
_SPREAD_FROM = 2500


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


_LEAD = 100
_DEFAULTS: dict[str, Any] = {item.name: item.default for item in fields(Record) if item.name != "text"} | {"fields": {}}
_VALUES = attrgetter(*_DEFAULTS)
_ENCODER = json.JSONEncoder(default=to_json, separators=(",", ":"))


class FileRow(NamedTuple):
    path: str
    stamp: str
    hash: str
    uid: str
    kind: str
    name: str | None
    peer: str | None
    project: str | None
    session: str | None
    confined: bool
    pinned: bool
    tags: str
    valid_from: float | None
    valid_until: float | None
    members: str | None
    content: str | None
    approves: str | None
    problems: str | None
    record: str


class PassageRow(NamedTuple):
    seq: int
    uid: str | None
    line: int
    status: str
    peer: str | None
    held: str | None
    failure: int | None
    digest: int
    time: float | None
    at: str | None
    speaker: str | None
    voice: str | None
    role: str | None
    ref: str | None
    length: int
    vector: int
    labels: str
    terms: str
    languages: str | None
    lead: str
    heading: str
    text: str


class FileRows(NamedTuple):
    file: FileRow
    passages: list[PassageRow]
    links: list[tuple[str, str]]


def to_rows(document: Document, stamp: str) -> FileRows:
    record = document.record
    stored = {
        name: value
        for (name, default), value in zip(_DEFAULTS.items(), _VALUES(record), strict=True)
        if value != default
    }
    # Only a person's decision counts. No adapter or import can write one, as none can write in `review/`.
    by_person = (
        record.kind == "review" and record.readable and record.fields.get("resolved_by", "").startswith("person:")
    )
    decided = record.fields.get("content") if by_person and record.fields.get("resolution") else None
    file = FileRow(
        record.path,
        stamp,
        record.hash,
        record.id,
        record.kind,
        record.name or record.fields.get("resolution") or record.fields.get("layer") or record.fields.get("about"),
        record.peer,
        record.project and record.project.casefold(),
        record.session,
        document.confined,
        record.pinned,
        "".join(f"\n{tag.casefold()}/" for tag in record.tags),
        _seconds(record.valid_from),
        _seconds(record.valid_until),
        json.dumps(members_of(record)) if "peers" in record.fields else None,
        decided,
        decided if record.fields.get("resolution") in APPROVALS else None,
        json.dumps([[problem.line, problem.message] for problem in document.problems]) if document.problems else None,
        _ENCODER.encode(stored),
    )
    # A claim's file name only repeats its text, and a transcript's is not about its content.
    name = (
        "/".join(within_space(record.path).split("/")[-3:]).rpartition(".")[0]
        if record.kind == "note"
        else record.name or ""
    )
    tags = [tag for tag in record.tags if tag not in document.inline_tags]  # those are words of their own passage
    labels = " ".join([name, record.title, *document.aliases, *tags])
    opening = f"{labels} {document.description} {record.when}"  # these stand for the note, so they find its opening
    title = record.title or name.rpartition("/")[2]
    first_title = ". ".join(filter(None, [title, record.when[: 5 * _LEAD]]))
    languages = of_passages([part.text for part in document.parts], labels)
    passages = [
        _passage(
            seq,
            part,
            record,
            labels if seq else opening,
            _lead(part, document.parts[seq - 1] if seq else None, title if seq else first_title),
            spoken=languages[seq],
        )
        for seq, part in enumerate(document.parts)
    ]
    return FileRows(file, passages, link_rows(document))


def _lead(part: Part, before: Part | None, title: str) -> str:
    """What a model needs to read first. "Yes, on Friday" means nothing without the end of the turn before it."""
    if part.speaker is None:
        return "".join(f"{label}: " for label in (title, part.heading) if label)
    if before is None or before.status or before.held or (len(before.text) > 6 * _LEAD and len(part.text) > _LEAD):
        return f"{part.speaker}: "
    tail = before.text[-_LEAD:].partition(" ")[2] if len(before.text) > _LEAD else before.text
    return f"{tail} {part.speaker}: "


def _passage(seq: int, part: Part, record: Record, labels: str, lead: str, *, spoken: frozenset[str]) -> PassageRow:
    text = searched_text(part.text)
    words = terms(text)
    voice = terms(part.speaker or "")
    if not KINDS[record.kind].searched:
        words = []
        voice = []
        labels = ""
        spoken = frozenset()
    return PassageRow(
        seq,
        part.id,
        part.line,
        part.status or record.status,
        part.peer,
        part.held,
        digest(f"{part.speaker} {part.text.partition(chr(10))[0]}") if part.kind == "error" else None,
        digest(part.text),
        _seconds(part.at or record.created or record.updated),
        part.at.isoformat() if part.at else None,
        part.speaker,
        voice[0] if voice else None,
        part.role,
        part.ref,
        len(words),
        digest(embedded_text(lead, part.text)),
        " ".join(terms(f"{labels} {part.heading}") + voice + stems(f"{labels} {part.heading}", spoken)),
        " ".join(words + stems(text, spoken)),
        " ".join(sorted(spoken)) or None,
        lead,
        part.heading,
        part.text,
    )


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


_T = TypeVar("_T")
_R = TypeVar("_R")
_PARCEL = 250
_START = "import sys; sys.path[:] = sys.argv[1:]; from goncho_md.index.update import serve; serve()"


def spread(work: Callable[[_T], _R], items: Sequence[_T]) -> Iterator[_R]:
    """`map(work, items)`. What a worker cannot do is done here."""
    count = min(os.cpu_count() or 1, 8)
    own = threading.local()
    started: list[subprocess.Popen[bytes]] = []

    def run(parcel: Sequence[_T]) -> list[_R]:
        try:
            if not hasattr(own, "worker"):
                pipe = subprocess.PIPE
                own.worker = subprocess.Popen(
                    [sys.executable, "-c", _START, *sys.path], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
                )
                started.append(own.worker)
            pickle.dump((work, parcel), own.worker.stdin)
            own.worker.stdin.flush()
            done: list[_R] = pickle.load(own.worker.stdout)
        except (OSError, EOFError, ValueError, pickle.PickleError):
            return list(map(work, parcel))
        return done

    try:
        with ThreadPoolExecutor(count) as pool:
            ahead: deque[Future[list[_R]]] = deque()
            for start in range(0, len(items), _PARCEL):
                ahead.append(pool.submit(run, items[start : start + _PARCEL]))
                if len(ahead) > 6 * count:  # bounds the memory that results take while they wait
                    yield from ahead.popleft().result()
            while ahead:
                yield from ahead.popleft().result()
    finally:
        for worker in started:
            worker.kill()
            worker.communicate()


def serve() -> None:
    gc.set_threshold(100_000)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        request: Any = pickle.load(sys.stdin.buffer)
        pickle.dump(list(map(*request)), sys.stdout.buffer)
        sys.stdout.buffer.flush()


_PASSAGE_FIELDS = ", ".join(PassageRow._fields)
_INSERT_PASSAGE = f"INSERT INTO passages (file, {_PASSAGE_FIELDS}) VALUES (?, {marks(PassageRow._fields)})"
_PUT_FILE = f"REPLACE INTO files (id, {', '.join(FileRow._fields)}) VALUES (?, {marks(FileRow._fields)})"
