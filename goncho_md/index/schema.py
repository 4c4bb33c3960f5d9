"""The tables, and how their rows become records."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sized
from datetime import datetime
from typing import Any

from goncho_md.model import Citation
from goncho_md.text.text import same_text_key

# Raise this whenever the tables, the parser or the terms change: an index of another version is rebuilt.
VERSION = 38

TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, hash TEXT, uid TEXT, kind TEXT,
        name TEXT, peer TEXT, project TEXT, session TEXT, confined INTEGER, pinned INTEGER, tags TEXT,
        valid_from REAL, valid_until REAL, members TEXT, content TEXT, approves TEXT, problems TEXT, record TEXT)""",
    "CREATE INDEX files_stamp ON files (path, stamp)",
    "CREATE INDEX files_uid ON files (uid)",
    "CREATE INDEX files_kind ON files (kind, pinned, name)",
    "CREATE INDEX files_session ON files (session, peer) WHERE session IS NOT NULL",
    "CREATE INDEX files_peer ON files (peer)",
    "CREATE INDEX files_problems ON files (path) WHERE problems IS NOT NULL",
    "CREATE INDEX files_members ON files (session) WHERE members IS NOT NULL",
    # Ids are never reused, so an engine can catch up by asking for those above the last that it saw.
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL, seq INTEGER, uid TEXT, line INTEGER, status TEXT,
        peer TEXT, held TEXT, failure INTEGER,
        digest INTEGER, time REAL, at TEXT, speaker TEXT, voice TEXT, role TEXT, ref TEXT, length INTEGER,
        vector INTEGER, labels TEXT, terms TEXT, languages TEXT, lead TEXT, heading TEXT, text TEXT)""",
    "CREATE INDEX passages_file ON passages (file, seq)",
    "CREATE INDEX passages_digest ON passages (digest)",
    "CREATE INDEX passages_uid ON passages (uid) WHERE uid IS NOT NULL",
    "CREATE INDEX passages_ref ON passages (ref) WHERE ref IS NOT NULL",
    "CREATE INDEX passages_languages ON passages (languages) WHERE languages IS NOT NULL",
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


_DATES = ("created", "updated", "valid_from", "valid_until")


def digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(same_text_key(text).encode(), digest_size=8).digest(), signed=True)


def embedded_text(lead: str, text: str) -> str:
    """What a model reads of a passage."""
    return lead + text[:2000]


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


def marks(values: Sized) -> str:
    return ",".join("?" * len(values))
