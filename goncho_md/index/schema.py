"""The tables, the keys in them, and how their rows become records."""

from __future__ import annotations

import hashlib
import json
import posixpath
import unicodedata
from collections.abc import Sized
from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from goncho_md.model import Citation
from goncho_md.text.patterns import lazy
from goncho_md.text.text import same_text_key
from goncho_md.vault.layout import within_space

if TYPE_CHECKING:
    from goncho_md.vault.document import Document

# Raise this whenever the tables, the parser or the terms change: an index of another version is rebuilt.
VERSION = 42

TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID",
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, stamp TEXT NOT NULL, hash TEXT, uid TEXT, kind TEXT,
        name TEXT, peer TEXT, project TEXT, session TEXT, confined INTEGER, pinned INTEGER, tags TEXT,
        valid_from REAL, valid_until REAL, members TEXT, content TEXT, approves TEXT, problems TEXT, is_utf8 INTEGER,
        record TEXT)""",
    "CREATE INDEX files_stamp ON files (path, stamp)",
    "CREATE INDEX files_uid ON files (uid)",
    "CREATE INDEX files_kind ON files (kind, pinned, name)",
    "CREATE INDEX files_session ON files (session, peer) WHERE session IS NOT NULL",
    "CREATE INDEX files_peer ON files (peer)",
    "CREATE INDEX files_project ON files (project) WHERE project IS NOT NULL",
    "CREATE INDEX files_problems ON files (path) WHERE problems IS NOT NULL",
    "CREATE INDEX files_members ON files (session) WHERE members IS NOT NULL",
    # Ids are never reused, so an engine can catch up by asking for those above the last that it saw.
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, file INTEGER NOT NULL, length INTEGER, seq INTEGER, uid TEXT,
        line INTEGER, status TEXT, peer TEXT, held TEXT, failure INTEGER, digest INTEGER, time REAL, at TEXT,
        speaker TEXT, voice TEXT, role TEXT, ref TEXT, vector INTEGER, labels TEXT, terms TEXT, languages TEXT,
        lead TEXT, heading TEXT, text TEXT)""",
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
    "CREATE INDEX passages_status ON passages (status, file) WHERE status != 'active'",
    "CREATE INDEX files_ending ON files (valid_until) WHERE valid_until IS NOT NULL",
    "CREATE INDEX passages_time ON passages (time)",
    "CREATE TABLE links (file INTEGER, type TEXT, key TEXT, PRIMARY KEY (file, type, key)) WITHOUT ROWID",
    "CREATE INDEX links_key ON links (key)",
    "INSERT INTO meta VALUES ('passages', 0), ('length', 0), ('generation', 0), ('instance', hex(randomblob(8)))",
)

RECORD_COLUMNS = "f.record, p.uid, p.line, p.text, p.heading, p.status, p.at, p.speaker, p.role, p.ref, p.peer"


_DATES = ("created", "updated", "valid_from", "valid_until")


Job = tuple[str, str | None, str | None]
"""A path, its signature on disk (None if gone), and the hash that the index has (None if new)."""


def key_of(path: str) -> str:
    """A path as SQLite can hold it, even where the name is not valid Unicode."""
    return path if path.isascii() else path.encode("utf-8", "backslashreplace").decode()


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


# The table `links` has what a file is known as, and what it points to. Two files are joined where their keys meet.
IS = "is"
CITES = "cites"
GLOB = "glob"

_WIKILINK = lazy(r"\[\[([^\[\]|#\n]{1,200})")
_MARKDOWN_LINK = lazy(r"\]\(<?([^():#>\n]{1,300}\.md)[#>)]")
_ENDS_IN_ID = lazy(r"-[0-9a-z]{10}$")
_MAX_LINKS = 200
_LONGEST_GLOB = 300


def link_rows(document: Document) -> list[tuple[str, str]]:
    record = document.record
    if record.kind == "transcript":
        return []
    inside = within_space(record.path)
    # A claim's file name ends in its id, so a link to it by name is read as one to its id.
    names = [record.id] if record.kind == "claim" else [record.id, inside, posixpath.basename(inside)]
    typed = {
        IS: [
            *names,
            record.title,
            *document.aliases,
            *([inside] if record.kind == "claim" and not document.has_id else []),
        ],
        "related": document.related,
        "supersedes": record.supersedes,
        "conflicts_with": document.conflicts_with,
        "evidence": record.evidence,
    }
    rows = [(kind, _key(name)) for kind, listed in typed.items() for name in listed if name]
    rows += [("link", key) for key in keys_in(record.text, record.path)]
    rows += [(CITES, cites_key(record.project, cite.file or cite.seen_in or cite.target)) for cite in record.cites]
    rows += [(CITES, cites_key(record.project, proof["file"])) for proof in record.proof if "file" in proof]
    rows += [(GLOB, glob_key(glob)) for glob in document.globs[:_MAX_LINKS] if len(glob) <= _LONGEST_GLOB]
    return list(dict.fromkeys(rows))


def glob_key(glob: str) -> str:
    """No name starts with a tab, so all globs lie together in the table and none joins two files."""
    return f"\t{glob}"


def cites_key(project: str | None, path: str) -> str:
    return f"\n{project}\n{path}"


def keys_in(text: str, path: str) -> list[str]:
    if "[" not in text:
        return []
    folder = posixpath.dirname(within_space(path))
    relative = (posixpath.normpath(posixpath.join(folder, unquote(link))) for link in _MARKDOWN_LINK.findall(text))
    keys = list(map(_key, [*_WIKILINK.findall(text), *relative]))[:_MAX_LINKS]
    return list(dict.fromkeys([*keys, *(key[-10:] for key in keys if _ENDS_IN_ID.search(key))]))


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip("[] ")).casefold().removesuffix(".md")
