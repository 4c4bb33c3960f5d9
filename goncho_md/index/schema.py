"""The tables, and how documents become rows and rows become records."""

from __future__ import annotations

import hashlib
import json
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from goncho_md.index.links import link_rows
from goncho_md.model import Citation, Record, to_json
from goncho_md.screen.text import same_text_key
from goncho_md.screen.words import terms
from goncho_md.vault.document import Document, Part
from goncho_md.vault.layout import within_shelf

# Raise this whenever the tables, the parser or the terms change: an index of another version is rebuilt.
VERSION = 26

TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, hash TEXT, uid TEXT, kind TEXT,
        name TEXT, peer TEXT, project TEXT, session TEXT, confined INTEGER, pinned INTEGER, tags TEXT,
        valid_from REAL, valid_until REAL, content TEXT, approves TEXT, problems TEXT, record TEXT)""",
    "CREATE INDEX files_stamp ON files (path, stamp)",
    "CREATE INDEX files_uid ON files (uid)",
    "CREATE INDEX files_kind ON files (kind, pinned, name)",
    "CREATE INDEX files_session ON files (session, peer) WHERE session IS NOT NULL",
    "CREATE INDEX files_problems ON files (path) WHERE problems IS NOT NULL",
    # Ids are never reused, so an engine can catch up by asking for those above the last that it saw.
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL, seq INTEGER, uid TEXT, line INTEGER, status TEXT,
        peer TEXT, held TEXT, failure INTEGER,
        digest INTEGER, time REAL, at TEXT, speaker TEXT, voice TEXT, role TEXT, ref TEXT, length INTEGER,
        vector INTEGER, labels TEXT, terms TEXT, lead TEXT, heading TEXT, text TEXT)""",
    "CREATE INDEX passages_file ON passages (file, seq)",
    "CREATE INDEX passages_digest ON passages (digest)",
    "CREATE INDEX passages_uid ON passages (uid) WHERE uid IS NOT NULL",
    "CREATE INDEX passages_ref ON passages (ref) WHERE ref IS NOT NULL",
    "CREATE INDEX passages_voice ON passages (voice) WHERE voice IS NOT NULL",
    "CREATE INDEX files_content ON files (content) WHERE content IS NOT NULL",
    "CREATE INDEX files_approves ON files (approves) WHERE approves IS NOT NULL",
    "CREATE INDEX passages_held ON passages (held) WHERE held IS NOT NULL",
    "CREATE INDEX passages_failure ON passages (failure) WHERE failure IS NOT NULL",
    "CREATE INDEX passages_proposed ON passages (file) WHERE status = 'proposed'",
    "CREATE INDEX passages_time ON passages (time) WHERE time IS NOT NULL",
    "CREATE TABLE links (file INTEGER, type TEXT, key TEXT, PRIMARY KEY (file, type, key)) WITHOUT ROWID",
    "CREATE INDEX links_key ON links (key)",
    "INSERT INTO meta VALUES ('passages', 0), ('length', 0), ('generation', 0)",
)

RECORD_COLUMNS = "f.record, p.uid, p.line, p.text, p.heading, p.status, p.at, p.speaker, p.role, p.ref, p.peer"

UNSEARCHED = ("synonyms", "review", "outcome", "session")

_LEAD = 100
_DEFAULTS: dict[str, Any] = {item.name: item.default for item in fields(Record) if item.name != "text"} | {"fields": {}}
_VALUES = attrgetter(*_DEFAULTS)
_ENCODER = json.JSONEncoder(default=to_json, separators=(",", ":"))
_DATES = ("created", "updated", "valid_from", "valid_until")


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
    lead: str
    heading: str
    text: str


class Rows(NamedTuple):
    file: FileRow
    passages: list[PassageRow]
    links: list[tuple[str, str]]


def digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(same_text_key(text).encode(), digest_size=8).digest(), signed=True)


def to_rows(document: Document, stamp: str) -> Rows:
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
        decided,
        decided if record.fields.get("resolution") in ("accepted", "verified") else None,
        json.dumps([[problem.line, problem.message] for problem in document.problems]) if document.problems else None,
        _ENCODER.encode(stored),
    )
    # A claim's file name only repeats its text, and a transcript's is not about its content.
    name = (
        "/".join(within_shelf(record.path).split("/")[-3:]).rpartition(".")[0]
        if record.kind == "note"
        else record.name or ""
    )
    labels = terms(" ".join([name, record.title, *document.aliases, *record.tags]))
    title = record.title or name.rpartition("/")[2]
    passages = [
        _passage(seq, part, record, labels, _lead(part, document.parts[seq - 1] if seq else None, title))
        for seq, part in enumerate(document.parts)
    ]
    return Rows(file, passages, link_rows(document))


def _lead(part: Part, before: Part | None, title: str) -> str:
    """What a model needs to read first. "Yes, on Friday" means nothing without the end of the turn before it."""
    if part.speaker is None:
        return "".join(f"{label}: " for label in (title, part.heading) if label)
    if before is None or before.status or before.held or (len(before.text) > 6 * _LEAD and len(part.text) > _LEAD):
        return f"{part.speaker}: "
    tail = before.text[-_LEAD:].partition(" ")[2] if len(before.text) > _LEAD else before.text
    return f"{tail} {part.speaker}: "


def embedded_text(lead: str, text: str) -> str:
    """What a model reads of a passage."""
    return lead + text[:2000]


def _passage(seq: int, part: Part, record: Record, labels: list[str], lead: str) -> PassageRow:
    words, voice = terms(part.text), terms(part.speaker or "")
    if record.kind in UNSEARCHED:
        words, voice, labels = [], [], []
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
        " ".join(labels + terms(part.heading) + voice),
        " ".join(words),
        lead,
        part.heading,
        part.text,
    )


def _seconds(moment: datetime | None) -> float | None:
    return moment.timestamp() if moment else None


def record_fields(row: Any) -> dict[str, Any]:
    """The fields of a `Record`, from a row of `RECORD_COLUMNS`."""
    values: dict[str, Any] = {
        name: tuple(item) if isinstance(item, list) else item for name, item in json.loads(row["record"]).items()
    }
    values["text"] = row["text"] or ""
    if row["line"] is not None:
        values.update(line=row["line"], heading=row["heading"], status=row["status"])
    if row["uid"]:
        values.update(
            id=row["uid"],
            kind="message" if row["speaker"] is not None else "claim",
            speaker=row["speaker"],
            role=row["role"],
            ref=row["ref"],
        )
        values["peer"] = row["peer"] or values.get("peer")
        values["created"] = row["at"] or values.get("created")
    values.update({name: datetime.fromisoformat(values[name]) for name in _DATES if values.get(name)})
    if "cites" in values:
        values["cites"] = tuple(
            Citation(**cite | {"params": None if cite["params"] is None else tuple(cite["params"])})
            for cite in values["cites"]
        )
    return values
