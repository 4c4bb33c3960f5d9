"""How a document becomes rows."""

from __future__ import annotations

import json
from dataclasses import fields
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from goncho_md.index.links import link_rows
from goncho_md.index.schema import digest, embedded_text
from goncho_md.model import Record, to_json
from goncho_md.text.data import searched_text
from goncho_md.text.languages import of_passages, stems
from goncho_md.text.words import terms
from goncho_md.vault.document import Document
from goncho_md.vault.layout import APPROVALS, KINDS, members_of, within_space
from goncho_md.vault.parts import Part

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
